"""How a circuit's parts become equations, and then Brian2 objects."""
