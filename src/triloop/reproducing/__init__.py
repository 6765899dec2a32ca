"""`triloop reproduce`: every protocol and its controls, under one page."""
