"""`triloop describe`: a model in words and as a diagram."""
