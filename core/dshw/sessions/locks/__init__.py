"""Tells whether a harness holds a session's lock: an open file on Linux and macOS, and a semaphore on Windows.

Looking never takes the lock, since a harness opening the session at that moment would be refused.
"""

import sys

if sys.platform == "win32":
    from dshw.sessions.locks.windows import Holder, holders_of, holding, may_have_hidden_holder
else:
    from dshw.sessions.locks.posix import Holder, holders_of, holding, may_have_hidden_holder

__all__ = ["Holder", "holders_of", "holding", "may_have_hidden_holder"]
