"""Arranges sessions by workspace, with subagents and forks under their parent."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import PureWindowsPath
from typing import Any, Literal

from msgspec import Struct

from dshw.pricing.currency import Currency
from dshw.sessions.filters import comparable_path, fold
from dshw.sessions.session import Session

Order = Literal["recent", "cost", "tokens", "name"]


def sort_key(order: Order, currency: Currency) -> Callable[[Session], Any]:
    keys: dict[Order, Callable[[Session], Any]] = {
        "recent": lambda session: -session.updated_ms,
        "cost": lambda session: currency.dearest_first(session.own),
        "tokens": lambda session: -session.own.usage.total,
        "name": lambda session: fold(session.name),
    }
    return keys[order]


class Node(Struct, frozen=True):
    session: Session
    branches: tuple[bool, ...]  # for each level below the top: whether more siblings follow there


class Workspace(Struct, frozen=True):
    cwd: str | None
    nodes: list[Node]
    is_ranking: bool = False  # not one workspace, but the sessions of all in one flat list

    @property
    def name(self) -> str | None:
        # PureWindowsPath takes both separators, so it suits a log from any system.
        return self.cwd and (PureWindowsPath(self.cwd).name or self.cwd)


def by_workspace(
    sessions: Iterable[Session],
    order: Order = "recent",
    currency: Currency = Currency(),  # noqa: B008
) -> list[Workspace]:
    """Group the sessions. One whose parent is absent is at the top level. A ranking by cost or tokens stays flat."""
    ordered = sorted(sessions, key=sort_key(order, currency))
    if order in ("cost", "tokens"):
        return [Workspace(None, [Node(session, ()) for session in ordered], is_ranking=True)] if ordered else []
    ids = {session.id for session in ordered}
    children: dict[str, list[Session]] = defaultdict(list)
    tops = []
    for session in ordered:
        if session.parent in ids:
            children[session.parent].append(session)
        else:
            tops.append(session)
    nodes: dict[str | None, list[Node]] = {session.cwd: [] for session in ordered}
    for top in tops:
        nodes[top.cwd] += _family(top, children)
    while children:  # sessions that claim to be each other's parent
        for stray in children.pop(next(iter(children))):
            nodes[stray.cwd] += _family(stray, children)
    return [Workspace(cwd, found) for cwd, found in nodes.items() if found]


def _family(top: Session, children: dict[str, list[Session]]) -> Iterator[Node]:
    stack = [Node(top, ())]
    while stack:
        node = stack.pop()
        yield node
        youngest_first = sorted(children.pop(node.session.id, ()), key=lambda child: -child.created_ms)
        stack += [Node(child, (*node.branches[-7:], index > 0)) for index, child in enumerate(youngest_first)]


def latest_in(sessions: Iterable[Session], folder: str) -> Session | None:
    """Return the latest session of the nearest workspace around `folder`, or else the latest of all."""
    here = comparable_path(folder) + "/"

    @cache
    def nearness(cwd: str | None) -> int:
        return len(cwd) if cwd and here.startswith(comparable_path(cwd) + "/") else 0

    def fit(session: Session) -> tuple[int, bool, int]:
        return nearness(session.cwd), session.kind != "subagent" and session.status != "unreadable", session.updated_ms

    return max(sessions, key=fit, default=None)


def in_order_of_urgency(sessions: Iterable[Session], is_trouble: Callable[[Session], bool]) -> list[Session]:
    """Return the sessions that wait for the user, and then those in trouble, each with the newest first."""
    urgent = [session for session in sessions if session.status == "waiting" or is_trouble(session)]
    return sorted(urgent, key=lambda session: (session.status != "waiting", -session.updated_ms))
