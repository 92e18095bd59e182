"""A fork's plan and its runs as lines: for `dshw fork` and for its screens."""

from collections.abc import Iterator, Sequence

from dshw.base.errors import Problem
from dshw.fork.harness import Asked
from dshw.fork.plan import Plan
from dshw.fork.rerun import RerunState
from dshw.fork.runs import ForkRun, Move, original_move, tally
from dshw.pricing.usage import Spend
from dshw.sessions.session import Session
from dshw_tui.sessions.text import short_id, status
from dshw_tui.text import figures
from dshw_tui.text.i18n import explain, later, t, tn
from dshw_tui.text.lines import Line, fit, flush_left, flush_right

_PHASES = {
    "copying": later("Copying the files…"),
    "starting": later("Starting the harness…"),
    "running": later("Running…"),
    "ended": later("Ended."),
}


def kept_text(plan: Plan) -> str:
    if plan.edits.results:
        return t(
            "It keeps step {step} with the new result, and all before it.", step=f"{plan.point.turn}.{plan.site.step}"
        )
    if plan.point.step is None:
        return t("It keeps what came before turn {turn}.", turn=plan.point.turn)
    return t("It keeps what came before step {step}.", step=plan.point)


def cost_text(estimate: Spend, times: int) -> str:
    """Say what running it may cost. The estimate is for all runs together."""
    if estimate.is_free:
        return t("Running it costs nothing.")
    if estimate.usd is None and estimate.cny is None:
        return t("What running it costs is not known: the model has no price, or the log has no usage.")
    return tn(
        "Running it may cost about {cost}, if it goes as the original did ({requests}).",
        "Running it {times} times may cost about {cost}, if they go as the original did ({requests}).",
        times,
        times=times,
        cost=figures.cost(estimate),
        requests=tn("{count} request", "{count} requests", estimate.requests, count=estimate.requests),
    )


def phase_text(state: RerunState) -> str:
    return t(_PHASES[state.phase])


def question_text(question: Asked) -> str:
    return t("{tool} asks for approval: {reason}", tool=question.tool, reason=question.reason)


def note_lines(notes: Sequence[Problem]) -> list[Line]:
    return [[(explain(note), "warn")] for note in notes]


def run_line(number: int, run: ForkRun, width: int, *, is_going: bool = False) -> Line:
    session = run.session
    word, role = status(session.shown_status if session.turns else "running" if is_going else "stopped")
    steps = tn("{count} step", "{count} steps", session.steps, count=session.steps)
    line: Line = [
        (f"{number:>2}  {short_id(session)}  ", "dim"),
        (flush_left(word, 18), role),
        (flush_right(steps, 9) + flush_right(figures.cost(session.own), 10) + "  ", "plain"),
    ]
    if run.failure:
        line.append((run.failure, "bad"))
    elif run.first_move is not None:
        line += move_line(run.first_move)
    return fit(line, width)


def move_line(move: Move) -> Line:
    if not move:
        return [(t("answered without a tool"), "model")]
    return [piece for tool, gist in move for piece in ((tool, "tool"), (f" {gist}  ", "plain"))]


def tally_lines(plan: Plan, runs: Sequence[ForkRun]) -> Iterator[Line]:
    """Set the runs' first moves beside the original's. One that most runs share is unlikely to be chance."""
    moves, original = dict(tally(runs)), original_move(plan)
    answered = sum(moves.values())
    if not answered:
        return
    yield [(t("What the model did first"), "strong")]
    for move, count in (moves if original is None else moves | {original: moves.get(original, 0)}).items():
        mark: Line = [(t("as the original") + "  ", "match")] if move == original else []
        yield [
            (flush_right(t("{count} of {all}", count=count, all=answered), 9) + "  ", "number"),
            *mark,
            *move_line(move),
        ]
    if plan.edits.names:
        yield [(t("To see how much varies by chance alone, run it as often with nothing changed."), "dim")]


def patch_line(fork: Session) -> Line:
    return [(t("To take its changes to the files: dshw patch {id}", id=short_id(fork)), "dim")]


def compare_line(original: Session, fork: Session) -> Line:
    return [(t("To see it beside the original: dshw compare {a} {b}", a=short_id(original), b=short_id(fork)), "dim")]


def resume_hint_line(fork: Session) -> Line:
    return [(t("To go on with it: dshw resume {id}", id=short_id(fork)), "dim")]
