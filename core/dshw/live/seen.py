"""Remembers which closing questions the user has seen, for every workbench on this machine.

Each is an empty file that is named by a digest. So nothing of a session is kept, and two workbenches cannot collide.
"""

import time
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from dshw.base.paths import cache_dir, create_private
from dshw.live.attention import Agent

_KEPT_S = 7 * 24 * 3600


def has_seen(agent: Agent) -> bool:
    with suppress(OSError):
        return _marker(agent).exists()
    return False


def mark_seen(agent: Agent) -> None:
    """If this cannot be saved, the question is only shown once more."""
    marker = _marker(agent)
    with suppress(OSError):
        create_private(marker)
        for other in marker.parent.iterdir():
            if other.stat().st_mtime < time.time() - _KEPT_S:
                other.unlink()


def _marker(agent: Agent) -> Path:
    question = ascii((agent.session.id, agent.activity.since_ms))
    return cache_dir() / "seen" / blake2b(question.encode(), digest_size=16).hexdigest()
