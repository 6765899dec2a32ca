"""The command line."""

from triloop.cli.commands import app, main

__all__ = ["app", "main"]
