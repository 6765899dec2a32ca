"""`triloop new`: a file from which to start."""
