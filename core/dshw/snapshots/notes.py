"""Tells the user what a folder or a patch leaves out."""

from collections.abc import Collection, Iterator, Mapping

from dshw.base.errors import Problem, problem
from dshw.base.text import encodable
from dshw.snapshots.scan import Omission

_NAMED = 20


def omission_notes(left_out: Mapping[str, Omission]) -> Iterator[Problem]:
    """Yield a note for each reason, which names the paths."""

    def named(reason: Omission) -> str:
        return some_names([name for name, why in left_out.items() if why == reason])

    if names := named("too_large"):
        yield problem("left_out_too_large", "Files over 50 MB are left out: {names}", names=names)
    if names := named("unreadable"):
        yield problem("left_out_unreadable", "What cannot be read is left out: {names}", names=names)
    if names := named("outside_link"):
        yield problem("left_out_links", "Links that lead outside the workspace are left out: {names}", names=names)
    if names := named("ignored"):
        said = "Ignored files are left out if they changed since, are too large, or hold the original's path: {names}"
        yield problem("left_out_ignored", said, names=names)
    if names := named("history"):
        yield problem("left_out_history", "Git's history is left out: {names}", names=names)


def some_names(names: Collection[str]) -> str:
    shown = ", ".join(map(encodable, sorted(names)[:_NAMED]))
    return f"{shown} (+{len(names) - _NAMED})" if len(names) > _NAMED else shown
