"""Ctrl-C while a driver holds the main thread, where Python cannot raise KeyboardInterrupt."""

import os
import signal
import socket
import threading
from typing import Any

INTERRUPTED = 130
_PATIENCE_SECONDS = 1.5


def leave_if_ctrl_c_goes_unheard() -> None:
    """A command that hears it in time cleans up as usual."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return  # whoever started the command has it ignored
    heard = threading.Event()
    signals, sender = socket.socketpair()
    sender.setblocking(False)

    def hear(*_: Any) -> None:
        heard.set()
        raise KeyboardInterrupt

    def watch() -> None:
        while signals.recv(1)[0] != signal.SIGINT:
            pass
        if not heard.wait(_PATIENCE_SECONDS):
            os._exit(INTERRUPTED)

    signal.signal(signal.SIGINT, hear)
    signal.set_wakeup_fd(sender.detach(), warn_on_full_buffer=False)
    threading.Thread(target=watch, name="glimt-ctrl-c", daemon=True).start()
