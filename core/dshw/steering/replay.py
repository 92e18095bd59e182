"""What the judge in the loop did, and when it would have stepped into stored sessions. No model is asked."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from dshw.base.errors import DshwError, unreadable
from dshw.base.files import read_text
from dshw.base.jsonfile import parse_line
from dshw.base.limits import CONFIG_BYTES
from dshw.pricing.usage import Spend
from dshw.sessions import events as ev
from dshw.sessions.dsh.layout import current_log
from dshw.sessions.dsh.reader import LogReader
from dshw.sessions.dsh.tools import parse_arguments, started_subagent
from dshw.sessions.logs import LogHome, locate
from dshw.sessions.reviews import Action, Kind, Outcome, Review
from dshw.settings.steering import Mode
from dshw.steering.routing import SessionState, moves
from dshw.steering.work import TaskWork

Phase = Literal["route", "select", "compare", "track", "plan", "team", "acceptance"]

_MODES: tuple[Mode, ...] = ("smart", "strict")


class KindTotals(Struct, frozen=True):
    kind: Kind
    cycles: int
    outcomes: dict[Outcome, int]
    actions: dict[Action, int]  # carried out
    shadow_actions: dict[Action, int]  # not carried out
    skips: dict[str, int]  # by their reason's code
    reserved_calls: int
    used_calls: int
    reserved_usd: float
    cost_usd: float | None
    unmetered: int  # calls that reported no usage, and so are not in the cost


class Label(Struct, frozen=True, forbid_unknown_fields=True):
    id: str
    should_review: bool
    expected_phases: frozenset[Phase] | None = None
    category: str = ""


class Miss(Struct, frozen=True):
    id: str
    category: str
    should_review: bool
    expected_phases: list[Phase] | None
    phases: list[Kind]


class Accuracy(Struct, frozen=True):
    """How well one mode's triggers match the labels. A share is None if there was nothing to count."""

    mode: Mode
    sessions: int
    precision: float | None
    recall: float | None
    phase_match: float | None  # among the labels that name phases
    misses: list[Miss]


def totals(reviews: Sequence[Review]) -> list[KindTotals]:
    kinds = sorted({review.kind for review in reviews})
    return [_totals(kind, [review for review in reviews if review.kind == kind]) for kind in kinds]


def _totals(kind: Kind, reviews: Sequence[Review]) -> KindTotals:
    spend = sum((review.spend for review in reviews), Spend())
    return KindTotals(
        kind,
        len(reviews),
        dict(Counter(review.outcome for review in reviews)),
        dict(Counter(review.action for review in reviews if review.action and not review.shadow)),
        dict(Counter(review.action for review in reviews if review.action and review.shadow)),
        dict(Counter(review.reason.code for review in reviews if review.outcome == "skipped" and review.reason)),
        sum(review.reserved_calls for review in reviews),
        spend.requests,
        sum(review.reserved_usd for review in reviews),
        spend.usd,
        spend.unmetered,
    )


def read_labels(path: Path) -> list[Label]:
    lines = enumerate(read_text(path, CONFIG_BYTES).split("\n"), 1)
    labels = [parse_line(line, Label, f"{path}:{number}", "bad_labels") for number, line in lines if line.strip()]
    if not labels:
        raise DshwError("bad_labels", "{path} holds no labels.", path=str(path))
    return labels


def accuracy(home: LogHome, labels: Sequence[Label]) -> list[Accuracy]:
    found = [triggers(_events(locate(home, label.id))) for label in labels]
    return [
        _accuracy(mode, [(label, each[mode]) for label, each in zip(labels, found, strict=True)]) for mode in _MODES
    ]


def _accuracy(mode: Mode, cases: Sequence[tuple[Label, set[Kind]]]) -> Accuracy:
    def share(hits: Iterable[bool]) -> float | None:
        counted = list(hits)
        return sum(counted) / len(counted) if counted else None

    misses = [
        Miss(label.id, label.category, label.should_review, None if wanted is None else sorted(wanted), sorted(phases))
        for label, phases in cases
        if (wanted := label.expected_phases) not in (None, phases) or bool(phases) != label.should_review
    ]
    return Accuracy(
        mode,
        len(cases),
        share(label.should_review for label, phases in cases if phases),
        share(bool(phases) for label, phases in cases if label.should_review),
        share(phases == label.expected_phases for label, phases in cases if label.expected_phases is not None),
        misses,
    )


def triggers(events: Iterable[ev.Event]) -> dict[Mode, set[Kind]]:
    """What each mode would have put to the judge, with budget to spare and a judge that passes everything."""
    work, state = TaskWork(), _LoggedState()
    found: dict[Mode, set[Kind]] = {mode: set() for mode in _MODES}
    for event in events:
        work.see(event)
        state.see(event)
        for mode, kinds in found.items():
            match event:
                case ev.ForkPoint():
                    kinds.clear()
                case ev.ToolCall(name="exit_plan_mode"):
                    kinds.add("plan")
                case ev.ToolCall(name="team_task_update"):
                    kinds.update(
                        ["team"] if (parse_arguments(event.arguments) or {}).get("action") == "complete" else []
                    )
                case ev.TurnEnd(outcome="completed" | "max-tokens"):
                    due = {move.kind for move in moves(mode, work, state.now) if not move.skip}
                    kinds.update(due, ["acceptance"] if due - {"route"} and not work.reviewed else [])
    return found


class _LoggedState:
    """Rebuilds from a log the state that a running harness would report."""

    def __init__(self) -> None:
        self._planning = self._paused = False
        self._subagents = 0

    @property
    def now(self) -> SessionState:
        return SessionState(self._planning, self._subagents, self._paused)

    def see(self, event: ev.Event) -> None:
        match event:
            case ev.Other(type="plan/mode"):
                self._planning = '"active": true' in event.summary
            case ev.Other(type="goal/change"):
                self._paused = any(f'"phase": "{phase}"' in event.summary for phase in ("paused", "blocked"))
            case ev.ToolResult(replaces=None) if started_subagent(event):
                self._subagents += 1
            case ev.Message(source="subagent-settled"):
                self._subagents = max(0, self._subagents - 1)


def _events(source: Path) -> Iterator[ev.Event]:
    log = current_log(str(source)) if source.is_dir() else None
    try:
        for batch in LogReader(Path(log.path) if log else source).read():
            yield from batch
    except OSError as error:
        raise unreadable(source, error) from error
