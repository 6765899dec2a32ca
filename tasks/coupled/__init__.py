"""Tasks for the coupled circuits."""
