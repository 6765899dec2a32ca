"""`triloop run`: from what a user asks to a result."""
