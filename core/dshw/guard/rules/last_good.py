"""Keeps the user's rules in force while their file has a fault."""

from contextlib import suppress
from pathlib import Path

import msgspec

from dshw.base.errors import DshwError
from dshw.base.files import write_if_changed
from dshw.base.paths import data_dir
from dshw.guard.rules import Rule, Rulebook, load_rulebook
from dshw.guard.rules.loading import builtin_rules


def rules_in_force() -> Rulebook:
    """Return the current rules. While the user's file has a problem, its last valid rules are kept too."""
    book = load_rulebook()
    if book.problems:
        sound = {rule.id for rule in book.rules}
        kept = [rule for rule in _remembered() if rule.id not in sound]
        book = Rulebook([*book.rules, *kept], book.exemptions, book.problems, [*book.inert, *book.unknown_tools])
    return book


def _remembered() -> list[Rule]:
    try:
        return msgspec.json.decode(_path().read_bytes(), type=list[Rule])
    except (OSError, msgspec.DecodeError):
        return []


def remember_rules(book: Rulebook) -> None:
    """Save the user's own rules. Only what puts them in force does this: looking at them writes nothing."""
    rules = [rule for rule in book.rules if rule not in builtin_rules()]
    if rules or _path().exists():
        with suppress(DshwError):  # the stores are in the same folder, and will report it
            write_if_changed(_path(), msgspec.json.encode(rules))


def _path() -> Path:
    return data_dir() / "guard-last-rules.json"
