"""Keeps a Python process from starting programs, from using the network and from writing outside one folder."""

import os
import sys
from pathlib import Path

_STARTING = {"subprocess.Popen", "os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.system"}
_FORBIDDEN = _STARTING | {"os.startfile", "os.killpg", "webbrowser.open", "socket.sendto"}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# For each audit event, which of its arguments are paths that it changes.
_CHANGED = {
    **dict.fromkeys(("os.mkdir", "os.remove", "os.rmdir", "os.chmod", "os.truncate", "os.utime"), (0,)),
    "sqlite3.connect": (0,),
    "os.rename": (0, 1),
    "os.link": (0, 1),
    "os.symlink": (1,),
}


def fence_in(folder, port=None):
    """For the rest of the process's life, since an audit hook cannot be removed. `port` on loopback stays in reach."""
    folder = Path(folder).resolve()

    def is_outside(path):
        return not isinstance(path, int) and not Path(os.path.realpath(os.fsdecode(path))).is_relative_to(folder)

    def is_refused(event, args):
        if event == "open":
            return args[2] & _WRITING and is_outside(args[0])
        if event == "socket.connect":
            return args[1] != ("127.0.0.1", port)
        if event == "socket.getaddrinfo":
            return args[0] not in ("127.0.0.1", b"127.0.0.1")
        if event == "os.kill":
            return args[1] != 0  # which only asks whether the process exists
        return event in _FORBIDDEN or any(is_outside(args[at]) for at in _CHANGED.get(event, ()))

    def audit(event, args):
        if is_refused(event, args):
            raise PermissionError(13, f"{event} is fenced off")

    sys.addaudithook(audit)
