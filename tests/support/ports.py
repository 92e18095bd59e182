"""Ports for servers that must be told theirs, and for addresses at which nothing may answer."""

import os
import socket
from contextlib import suppress
from itertools import cycle

# A port that the system picks and that is then closed may go to any other test's server. So these lie below the range
# that it picks from, and each process has a block of its own.
_LOWEST, _BLOCKS, _BLOCK_SIZE = 12_000, 100, 200
_FIRST = _LOWEST + os.getpid() % _BLOCKS * _BLOCK_SIZE
_OURS = cycle(range(_FIRST, _FIRST + _BLOCK_SIZE))


def free_port():
    for _ in range(_BLOCK_SIZE):
        with suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port := next(_OURS)))
            return port
    raise OSError(f"all {_BLOCK_SIZE} ports from {_FIRST} are in use")
