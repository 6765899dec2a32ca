"""Runs a user's own Brian2 network on the native engine, in place on Brian2's arrays."""
