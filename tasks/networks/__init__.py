"""Tasks for the error-correction networks."""
