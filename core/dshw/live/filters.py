"""A breakpoint's filter: the waterfall's language, tried on a live run."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase

from msgspec import Struct

from dshw.base.errors import UsageError
from dshw.live.runs import RunCall, Stage
from dshw.sessions.dsh.tools import TOOLS, command_of, gist, parse_arguments
from dshw.sessions.filters import (
    GUARD_DECISIONS,
    LOOPING,
    all_of,
    comparable_path,
    fold,
    one_of,
    parse_cost,
    parse_duration,
)
from dshw.sessions.spans import Span

_PATH_ARGUMENTS = ("file_path", "path", "workdir")
_WORD = re.compile(r""""([^"]*)"|'([^']*)'|([^\s;|&<>()="']+)""")


class Moment(Struct, frozen=True, kw_only=True):
    """A point in a run at which it could be held."""

    call: RunCall | None = None  # None before a model call
    cwd: str = ""
    elapsed_ms: int = 0  # of a call that has run
    looping: bool = False
    cost_usd: Callable[[], float] = float  # called only by a filter that needs it


Test = Callable[[Moment], bool]


class Filter:
    """A compiled filter. Its terms decide the one stage at which it is tried."""

    def __init__(self, text: str) -> None:
        self._terms: set[str] = set()
        makers: dict[str | None, Callable[[str], Test]] = {
            None: _mentions,
            "tool": _calls_tool,
            "path": names_path,
            "guard": _ruled,
            "is": _ended,
            "slower": _slower,
            "cost": _costs,
            "kind": self._of_kind,
        }
        self.matches = all_of(text, {key: self._noting(key or "text", maker) for key, maker in makers.items()})
        if not self._terms:
            raise UsageError("bad_filter", "A breakpoint needs a filter, such as tool:write or is:failed.")
        if "kind:model" in self._terms and self._terms - {"kind", "kind:model", "cost"}:
            raise UsageError("bad_filter", "In a breakpoint, kind:model can be joined only with cost:.")

    @property
    def stage(self) -> Stage:
        if self._terms & {"is", "slower"}:
            return "result"
        return "request" if "kind:model" in self._terms or self.fires_once else "calls"

    @property
    def fires_once(self) -> bool:
        """Whether it is only a cost, which once reached would hold every later step."""
        return self._terms == {"cost"}

    def _noting(self, key: str, maker: Callable[[str], Test]) -> Callable[[str], Test]:
        def make(value: str) -> Test:
            self._terms.add(key)
            return maker(value)

        return make

    def _of_kind(self, value: str) -> Test:
        kind = one_of("kind", value, ("tool", "model", "approval"))
        self._terms.add(f"kind:{kind}")
        return _ruled("ask") if kind == "approval" else lambda moment: (moment.call is None) == (kind == "model")


def filter_for(span: Span) -> str | None:
    """Return a filter that holds the run at calls like this row's, or None if the row is no call."""
    if span.kind == "tool":
        tool = f"tool:{span.name}"
        if span.status == "failed":
            return f"{tool} is:failed"
        known = TOOLS.get(span.name)
        is_whole_path = known and known.shows == (known.path,) and not set(span.detail) & set('"“”…*?[')
        return f'{tool} path:"{span.detail}"' if is_whole_path and span.detail else tool
    return {"model": "kind:model", "approval": "guard:ask"}.get(span.kind)


def _on_call(test: Callable[[RunCall], bool]) -> Test:
    return lambda moment: moment.call is not None and test(moment.call)


def _mentions(value: str) -> Test:
    wanted = fold(value)

    def texts(call: RunCall) -> Iterator[str]:
        yield f"{call.tool} {gist(call.arguments, call.tool)}"  # what the waterfall's row says
        yield from _texts_in(parse_arguments(call.arguments) or call.arguments)
        yield call.output or ""

    return _on_call(lambda call: any(wanted in fold(text) for text in texts(call)))


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
    else:
        yield str(value)


def _calls_tool(value: str) -> Test:
    return _on_call(lambda call: fnmatchcase(fold(call.tool), fold(value)))


def names_path(value: str) -> Test:
    """Match a glob against any run of whole parts of a path, so that `src` and `*.py` both find `/w/src/a.py`."""
    pattern = _resolved(value, "")

    def test(moment: Moment) -> bool:
        # Or `src` would match every call of a project that lies in `~/src`.
        above = "" if _is_absolute(pattern) else f"{comparable_path(moment.cwd)}/"
        named = _paths_in(moment.call) if moment.call else ()
        paths = ("/" + f"{_resolved(path, moment.cwd)}/".removeprefix(above) for path in named)
        return any(fnmatchcase(path, f"*/{pattern}/*") or f"/{pattern}/" in path for path in paths)

    return test


def _resolved(path: str, cwd: str) -> str:
    path = comparable_path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on an unknown ~user)
    return posixpath.normpath(path if _is_absolute(path) else posixpath.join(comparable_path(cwd), path))


def _is_absolute(path: str) -> bool:
    return path.startswith("/") or path[1:2] == ":"


def _paths_in(call: RunCall) -> Iterator[str]:
    """Yield the paths that a call names. Any word of a command may be one."""
    arguments = parse_arguments(call.arguments) or {}
    yield from (path for name in _PATH_ARGUMENTS if isinstance(path := arguments.get(name), str))
    if command := command_of(call.tool, arguments):
        for word in map("".join, _WORD.findall(command.text)):
            for each in {word, *word.split()}:  # a quoted word may be a path with spaces, or a nested command
                yield posixpath.join(command.directory, each)


def _ruled(value: str) -> Test:
    decision = one_of("guard", value, GUARD_DECISIONS)
    return _on_call(lambda call: (call.verdict.decision if call.verdict else "allow") == decision)


def _ended(value: str) -> Test:
    state = one_of("is", value, ("failed", "problem", "ok", *LOOPING))
    if state in LOOPING:
        return lambda moment: moment.looping
    return _on_call(lambda call: call.failed != (state == "ok"))


def _slower(value: str) -> Test:
    if (least := parse_duration(value)) is None:
        raise UsageError("bad_filter", "Cannot read {value!r} as a duration. Try 0.5s, 10s or 2m.", value=value)
    return lambda moment: moment.elapsed_ms > least.total_seconds() * 1000


def _costs(value: str) -> Test:
    least = parse_cost(value)
    return lambda moment: moment.cost_usd() >= least
