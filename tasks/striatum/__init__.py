"""Tasks for the critic and its dopamine."""
