"""The workbench as a job of a terminal: it ends when the terminal does, and outside Windows it can be suspended."""

import io
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_EXIT_TIMEOUT_S = 5
_LOOK_S = 0.5
_STDIN, _STDOUT, _STDERR = 0, 1, 2

CAN_SUSPEND = sys.platform != "win32"


class _Screen(io.FileIO):
    """Drops what is drawn once the terminal has gone. An error would end Textual's writer and block the app."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def when_ended(leave: Callable[[], object]) -> None:
    """Call `leave` on the main thread after a `kill`, or once the terminal has gone."""
    if sys.platform == "win32":
        from dshw.base import win32  # noqa: PLC0415 (Windows only)

        signal.signal(signal.SIGBREAK, lambda *_: leave())
        win32.outlast_the_console()
        return

    def on_signal(*_: object) -> None:
        signal.alarm(_EXIT_TIMEOUT_S)  # drawing to a terminal that is gone can block for good
        if not os.isatty(_STDOUT):
            with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), _STDOUT)
                os.dup2(nowhere.fileno(), _STDERR)
        leave()

    def notice_hang_up() -> None:
        # No signal comes if it is not our controlling terminal, or if the shell does not pass the signal on.
        while os.isatty(_STDIN):
            time.sleep(_LOOK_S)
        os.kill(os.getpid(), signal.SIGHUP)

    screen = io.BufferedWriter(_Screen(_STDERR, "w", closefd=False))
    sys.__stderr__ = io.TextIOWrapper(screen, sys.stderr.encoding, sys.stderr.errors)  # type: ignore[misc, unused-ignore]
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, on_signal)
    threading.Thread(target=notice_hang_up, name="terminal", daemon=True).start()


def wait_in_background() -> None:
    """Stop as a terminal's own Ctrl+Z would, and return once the job is in the foreground again.

    Textual's way stops this process alone, and even where no shell could resume it. That leaves the terminal stuck
    under a wrapper such as `uv run`, or under `ssh -t`.
    """
    if sys.platform == "win32":
        return
    import termios  # noqa: PLC0415 (Windows has none)

    numbers = (signal.SIGTSTP, signal.SIGCONT, signal.SIGTERM)  # the last, so that `kill %1` needs no terminal
    handlers = {number: signal.signal(number, signal.SIG_DFL) for number in numbers}
    try:
        os.killpg(os.getpgrp(), signal.SIGTSTP)
        with suppress(termios.error):
            termios.tcdrain(_STDIN)  # after `bg`, this stops the job again
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
