"""Tasks for the cerebellum."""
