"""Erases everything that dshw holds about a session. The harness's own log is never touched."""

from collections.abc import Callable, Collection, Iterable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from msgspec import Struct

from dshw.base.drafts import drop_abandoned_drafts
from dshw.base.errors import DshwError, Problem
from dshw.privacy.stores import session_stores, small_stores
from dshw.privacy.worker_log import drop_records
from dshw.redaction.known_secrets import Kinship, secret_store
from dshw.secrets.caches import drop_cached
from dshw.secrets.family import catalog_of
from dshw.sessions.logs import session_folders
from dshw.sessions.spend_history import SpendHistory

# The counts that `dshw forget --json` always has, in its order. A store of any other kind is counted after these.
KINDS = ("calls", "decisions", "verdicts", "cycles", "jobs", "usage", "cached", "log_records", "fingerprints")
_NAMED_WHEN_AMBIGUOUS = 5


class Forgotten(Struct, frozen=True):
    session: str
    subagents: list[str]  # which were forgotten with it
    forks: list[str]  # which lost only the records that repeat what they copied from it
    deleted: dict[str, int]  # the number of records, by kind
    problems: list[Problem]  # one for each store that may still hold some


def stored_sessions(home: Path) -> set[str]:
    """Return the ids of the sessions that have records in a store, from any home, or a log in this home."""
    names = set(session_folders(home).values())
    for _, store in session_stores(home):
        with suppress(DshwError):  # `forget` reports a store that cannot be read
            names |= store.all_sessions()
    with suppress(DshwError), closing(SpendHistory()) as history:
        names |= history.sessions()
    with suppress(DshwError):
        names |= secret_store().sessions()
    return names - {""}


def session_named(text: str, names: Collection[str]) -> str:
    """Return the one of `names` that `text` is, or is a unique prefix of."""
    found = [text] if text in names else sorted(name for name in names if name.startswith((text, f"session-{text}")))
    if not (found and text):
        raise DshwError("no_session", "No captured session matches {text!r}.", text=text)
    if len(found) > 1:
        template = "{count} sessions match {text!r}, among them {names}."
        examples = ", ".join(found[:_NAMED_WHEN_AMBIGUOUS])
        raise DshwError("ambiguous_session", template, count=len(found), text=text, names=examples)
    return found[0]


def forget(home: Path, session: str) -> Forgotten:
    """Erase the records of a session and its subagents, and those of their forks that repeat their text.

    If one store fails, the others are still erased.
    """
    links = {Kinship(each.id, each.parent, each.kind == "subagent") for each in catalog_of(home) if each.parent}
    with suppress(DshwError):  # the secret store also knows subagents whose logs are gone
        links |= set(secret_store().links())
    sessions = _with_descendants(session, [link for link in links if link.subagent])
    heirs = _with_descendants(session, links)  # a fork's own forks and subagents may have copied it in turn
    deleted, problems = dict.fromkeys(KINDS, 0), []

    def erase(kind: str, work: Callable[[], int]) -> None:
        try:
            deleted[kind] = deleted.get(kind, 0) + work()
        except DshwError as error:
            problems.append(error.problem)

    for each, store in session_stores(home):
        erase(each.kind, partial(store.forget, heirs if each.holds_history else sessions))
    for spec in small_stores():
        for session_id in sessions:
            erase(spec.kind, partial(spec.forget, session_id))
    with closing(SpendHistory()) as history:
        erase("usage", partial(history.forget, sessions))
    drop_abandoned_drafts()
    erase("cached", partial(drop_cached, heirs))
    erase("log_records", partial(drop_records, sessions))
    if not problems:  # another try will need the links between the sessions
        erase("fingerprints", partial(secret_store().forget, sessions))
    forks = sorted({link.session for link in links if link.parent in heirs and not link.subagent})
    return Forgotten(session, sessions[1:], forks, deleted, problems)


def _with_descendants(session: str, links: Iterable[Kinship]) -> list[str]:
    found, ordered = [session], sorted(links)
    for parent in found:
        found += [link.session for link in ordered if link.parent == parent and link.session not in found]
    return found
