"""The filter language of the picker and of `dshw sessions`. Every term must hold; `-term` negates one."""

import datetime as dt
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TypeVar, get_args

from dshw.base.errors import UsageError, closest
from dshw.sessions.session import Session, Status

T = TypeVar("T")
Test = Callable[[Session], bool]

# A Chinese input method types the full-width colon, comma and quotes.
_TERM = re.compile(r"""([-!]?)(?:([A-Za-z]+)[:：])?(?:["“]([^"”]*)["”]?|'([^']*)'|(\S*))""")
_OTHER_WORDS = {"status": "is", "state": "is", "dir": "cwd", "folder": "cwd", "workspace": "cwd", "after": "since"}
_AGE = re.compile(r"(\d{1,6}(?:\.\d+)?)([smhdw])")
_AMOUNT = re.compile(r">?=?\$?(\d{1,9}(?:\.\d*)?|\.\d+)")
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
GUARD_DECISIONS = ("ask", "deny", "allow")  # what `guard:` takes
LOOPING = ("loop", "looping")  # two spellings of one state


def all_of(
    text: str,
    makers: Mapping[str | None, Callable[[str], Callable[[T], bool]]],
    slow: Callable[[T], bool] | None = None,
) -> Callable[[T], bool]:
    """Compile a filter. `makers` turns the value of each key, or free text under None, into a test.

    The test `slow` is run only on what the other terms let through.
    """
    clauses = []
    for match in _TERM.finditer(text):
        sign, key, double_quoted, single_quoted, bare = match.groups()
        key, value = key and key.lower(), double_quoted or single_quoted or bare or ""
        if key not in makers:
            if guess := closest(_OTHER_WORDS.get(key, key), filter(None, makers), cutoff=0.75):
                raise UsageError("bad_filter", "Unknown filter {key}:. Did you mean {guess}:?", key=key, guess=guess)
            key, value = None, match[0].removeprefix(sign)  # a URL or a Windows path
        values = re.split("[,，]", value) if key and bare else [value]
        # A key with no value yet is left out, so that a filter works while it is being typed.
        if tests := [makers[key](value) for value in values if value]:
            clauses.append((bool(sign), tests))
    clauses.sort(key=lambda clause: slow in clause[1])

    def matches(item: T) -> bool:
        return all(any(test(item) for test in tests) != negated for negated, tests in clauses)

    return matches


def one_of(key: str, value: str, choices: Collection[str]) -> str:
    if fold(value) not in choices:
        raise UsageError(
            "bad_filter",
            "{key}: takes one of {choices}; not {value!r}.",
            key=key,
            value=value,
            choices=", ".join(choices),
        )
    return fold(value)


def fold(text: str) -> str:
    """Return the form in which text is compared: without case, and with one spelling for each character."""
    return unicodedata.normalize("NFKC", text).casefold()


def parse_filter(text: str, now: dt.datetime | None = None, is_problem: Test | None = None) -> Test:
    """Compile a filter. Prefer `FullHome.session_filter`: without an `is_problem`, `is:problem` ignores findings."""
    now = now or dt.datetime.now().astimezone()
    states = _STATES | {"problem": is_problem or is_plain_problem}
    makers: dict[str | None, Callable[[str], Test]] = {
        None: _mentions,
        "is": lambda value: states[one_of("is", value, states)],
        "cwd": _in_folder,
        "model": _used_model,
        "tool": _used_tool,
        "since": lambda value: _since(value, now),
    }
    return all_of(text, makers, slow=states["problem"])


def is_plain_problem(session: Session) -> bool:
    """Whether a session matches `is:problem` whatever its findings are."""
    has_failed = session.status == "failed" and not (session.origin and not session.turns)  # or only its source has
    return has_failed or (session.harness_refuses and not session.repaired_as)


def _mentions(value: str) -> Test:
    wanted = fold(value)
    return lambda s: wanted in fold("\n".join(filter(None, (s.title, s.label, s.prompt, s.id, s.cwd))))


def _has_status(status: str) -> Test:
    return lambda session: session.status == status


def _has_kind(kind: str) -> Test:
    return lambda session: session.kind == kind


_STATES: dict[str, Test] = {
    **{status: _has_status(status) for status in get_args(Status)},
    **{kind: _has_kind(kind) for kind in ("root", "fork", "subagent")},
    "live": lambda session: session.is_live,
    "damaged": lambda session: any(problem.code != "writer_unseen" for problem in session.problems),
    "unpriced": lambda session: session.own.unpriced > 0,
}


def comparable_path(path: str) -> str:
    """Normalise a path. A log may come from another system, so both separators count, and case does not."""
    return fold(path).replace("\\", "/").rstrip("/")


def _in_folder(value: str) -> Test:
    if (written := value.replace("\\", "/")).partition("/")[0] in (".", "..", "~"):
        folder = comparable_path(str(Path(written).expanduser().resolve())) + "/"
        return lambda session: (comparable_path(session.cwd or "") + "/").startswith(folder)
    wanted = comparable_path(value)
    return lambda session: wanted in comparable_path(session.cwd or "")


def _used_model(value: str) -> Test:
    wanted = fold(value)
    return lambda session: any(wanted in fold(model) for model in session.models)


def _used_tool(value: str) -> Test:
    pattern = fold(value)
    return lambda session: any(fnmatchcase(fold(tool), pattern) for tool in session.tools)


def _since(value: str, now: dt.datetime) -> Test:
    earliest_ms = parse_time(value, now).timestamp() * 1000
    return lambda session: session.updated_ms >= earliest_ms


def parse_duration(value: str) -> dt.timedelta | None:
    match = _AGE.fullmatch(fold(value))
    return dt.timedelta(**{_UNITS[match[2]]: float(match[1])}) if match else None


def parse_cost(value: str) -> float:
    if not (amount := _AMOUNT.fullmatch(fold(value))):
        raise UsageError("bad_filter", "Cannot read {value!r} as a cost in US dollars. Try 0.50.", value=value)
    return float(amount[1])


def parse_time(value: str, now: dt.datetime) -> dt.datetime:
    """Read `2h`, `today`, `yesterday` or an ISO date, in the time zone of `now`."""
    word = fold(value)
    try:
        if (age := parse_duration(word)) is not None:
            return now - age
        if word in ("today", "yesterday"):
            midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
            return midnight if word == "today" else midnight - dt.timedelta(days=1)
        written = dt.datetime.fromisoformat(value)
    except (ValueError, OverflowError):
        raise UsageError(
            "bad_filter", "Cannot read {value!r} as a time. Try 30m, 2h, 3d, 1w, today or 2026-12-01.", value=value
        ) from None
    return written if written.tzinfo else written.replace(tzinfo=now.tzinfo)
