"""Brian2, its parser and Matplotlib keep global state, so a user's threads take turns with them."""

import threading

GLOBAL_STATE = threading.RLock()
