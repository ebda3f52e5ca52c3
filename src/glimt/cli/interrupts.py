"""Signals that stop a command: Ctrl-C, Ctrl-Break, SIGTERM and SIGHUP raise KeyboardInterrupt."""

import math
import os
import signal
import socket
import threading
import time
from typing import Any

from glimt.util.files import remove_unfinished

INTERRUPTED = 128 + signal.SIGINT
STOP_SIGNALS = [s for s in signal.Signals if s.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]
_PATIENCE_SECONDS = 1.5
_received: list[int] = []


def interrupted_status() -> int:
    """The exit status by which a shell tells the signal."""
    return 128 + _received[0] if _received else INTERRUPTED


def handle_stop_signals() -> None:
    """A command cleans up as usual, unless a driver holds the main thread: then it just exits."""
    # One that is ignored, as under nohup, stays so.
    stopping = {number for number in STOP_SIGNALS if not _is_ignored(number)}
    heard, last = threading.Event(), -math.inf
    signals, sender = socket.socketpair()
    sender.setblocking(False)

    def hear(number: int, _: Any) -> None:
        nonlocal last
        heard.set()
        _received.append(number)
        before, last = last, time.monotonic()
        # `timeout` sends SIGTERM twice, and the second must not cut the cleaning up short.
        if number == signal.SIGINT or last - before > _PATIENCE_SECONDS:
            raise KeyboardInterrupt

    def watch() -> None:
        while True:  # ending would close the socket, to which later signals still write
            number = signals.recv(1)[0]
            if number in stopping and not heard.wait(_PATIENCE_SECONDS):
                remove_unfinished()
                os._exit(128 + number)

    for number in stopping:
        signal.signal(number, hear)
    signal.set_wakeup_fd(sender.detach(), warn_on_full_buffer=False)
    threading.Thread(target=watch, name="glimt-signals", daemon=True).start()


def _is_ignored(number: int) -> bool:
    return signal.getsignal(number) == signal.SIG_IGN
