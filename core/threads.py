"""Running from a user's own threads."""

import signal
import sys
import threading
from importlib import import_module

GLOBAL_STATE = threading.RLock()
"""Brian2, its parser and Matplotlib keep global state, so threads take turns with them."""


def import_brian2_in_any_thread() -> None:
    """Importing Brian2 sets a handler for Ctrl-C, which only the main thread may do. In any other,
    it is imported without that handler."""
    if threading.current_thread() is threading.main_thread():
        return
    with GLOBAL_STATE:
        if "brian2" in sys.modules:
            return
        from unittest.mock import patch

        def set_handler(number: int, handler: signal.Handlers) -> object:
            is_main = threading.current_thread() is threading.main_thread()
            return original(number, handler) if is_main else None

        original = signal.signal
        with patch("signal.signal", set_handler):
            import_module("brian2")
