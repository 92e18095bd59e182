"""The local model's server and jobs, as lines for the pane and for `dshw kobold status`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from dshw.base.errors import Problem
from dshw_tui.text import figures, glyphs
from dshw_tui.text.i18n import explain, later, t
from dshw_tui.text.lines import Line, Piece, Role, fit, flush_right, joined, spread, width_of

if TYPE_CHECKING:
    from dshw.kobold.status import State, Status
    from dshw.kobold.store import ServerJob
    from dshw.kobold.tasks import LocalAnswer

STATES: dict["State", tuple[str, str, Role]] = {
    "unconfigured": (glyphs.STATUS["cancelled"], later("not set up"), "dim"),
    "stopped": (glyphs.STATUS["stopped"], later("stopped"), "dim"),
    "loading": (glyphs.STATUS["waiting"], later("loading"), "warn"),
    "ready": (glyphs.STATUS["done"], later("ready"), "good"),
    "busy": (glyphs.STATUS["running"], later("busy"), "accent"),
    "stalled": (glyphs.WARNING, later("busy without progress"), "warn"),
    "failed": (glyphs.FAILED, later("failed"), "bad"),
}
_SPARKS = "▁▂▃▄▅▆▇"
_SPARKED_JOBS = 8


def headline(status: "Status") -> Line:
    mark, word, role = STATES[status.state]
    owner = t("ours") if status.owned else t("external") if status.info or status.state == "loading" else ""
    return joined([(f"{mark} {t(word)}", role), (owner, "dim")])


def facts(status: "Status", width: int = 80, brief: bool = False) -> list[Line]:
    """Return the server's model, load and lifetime, and any problems. With `brief`, each warning is cut to one line."""
    lines = [line for group in (_model, _load, _life) for line in _packed(group(status), width)]
    lines += [problem_line(status.problem)] if status.problem else []
    return lines + [fit(line, width) if brief else line for line in map(warning, status.warnings)]


def _packed(pieces: Iterable[Piece], width: int) -> Iterator[Line]:
    """Pack the pieces into lines, breaking between them and never inside one."""
    row: list[Piece] = []
    for piece in (piece for piece in pieces if piece[0]):
        if row and width_of(joined([*row, piece])) > width:
            yield joined(row)
            row = []
        row.append(piece)
    if row:
        yield joined(row)


def problem_line(problem: Problem) -> Line:
    return [(f"{glyphs.FAILED} {explain(problem)}", "bad")]


def warning(problem: Problem) -> Line:
    return [(f"{glyphs.WARNING} {explain(problem)}", "warn")]


def _model(status: "Status") -> Iterator[Piece]:
    if (info := status.info) and info.model:
        yield info.model.removeprefix("koboldcpp/"), "strong"
        if info.context:
            yield t("context {tokens:,}", tokens=info.context), "plain"
        if info.vision is not None:
            yield (t("vision"), "plain") if info.vision else (t("no vision"), "dim")


def _load(status: "Status") -> Iterator[Piece]:
    if status.info and status.info.model:
        speed = f"{status.tokens_per_s:.0f}" if status.tokens_per_s else figures.UNKNOWN
        yield f"{t('{speed} tok/s', speed=speed)} {_sparkline(status.jobs)}".rstrip(), "accent"
    if status.queue is not None:
        yield t("queue {count}", count=status.queue), "warn" if status.queue else "plain"
    if size := status.memory_bytes:
        yield f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB", "plain"


def _life(status: "Status") -> Iterator[Piece]:
    yield (status.url or "").removeprefix("http://"), "dim"
    if status.waited_s is not None:
        wording = later("loading for {time}") if status.state == "loading" else later("silent for {time}")
        yield t(wording, time=figures.rough(status.waited_s * 1000)), "warn"
    elif status.idle_stop_s is not None:
        yield t("idle stop in {time}", time=figures.rough(status.idle_stop_s * 1000)), "dim"
    elif status.stop_behavior == "exit":
        yield t("stops with its last user"), "dim"
    elif status.stop_behavior == "never":
        yield t("runs until stopped"), "dim"


def _sparkline(jobs: list["ServerJob"]) -> str:
    speeds = [job.tokens_per_s for job in jobs if job.tokens_per_s][:_SPARKED_JOBS]
    steps = [round(speed / max(speeds) * (len(_SPARKS) - 1)) for speed in reversed(speeds)]
    return "".join(_SPARKS[step] for step in steps) if len(steps) > 1 else ""


def job_line(job: "ServerJob", now_ms: int, width: int) -> Line:
    tokens = t("{count} tok", count=("~" if job.running else "") + figures.count(job.output_tokens))
    mark: Piece
    result: Piece
    if job.running:
        mark, result = (glyphs.STATUS["running"], "accent"), (tokens if job.output_tokens else t("waiting"), "accent")
    elif job.problem:
        mark, result = (glyphs.FAILED, "bad"), (job.problem.code, "bad")
    elif job.truncated:
        mark, result = (glyphs.WARNING, "warn"), (t("cut at {tokens}", tokens=tokens), "warn")
    else:
        mark, result = (glyphs.STATUS["done"], "good"), (tokens, "dim")
    took = figures.duration(max(0, (job.ended_at * 1000 if job.ended_at else now_ms) - job.began_at * 1000))
    images = t("[{count} img] ", count=job.images) if job.images else ""
    facts: Line = [(f" {images}", "dim"), result, (flush_right(took, 7), "dim")]
    return spread([mark, (f" {job.label}", "plain")], facts, width)


def footer(answer: "LocalAnswer") -> Line:
    tokens = "" if answer.prompt_tokens is None else f"{answer.prompt_tokens} {glyphs.ARROW} {answer.completion_tokens}"
    return joined([(answer.model, "dim"), (tokens, "dim"), (figures.duration(answer.elapsed_ms), "dim")])


def setup_help() -> list[Line]:
    return [
        [(t("Let the agent hand work to a local model."), "plain")],
        [("dshw config set kobold.exe_path ~/koboldcpp", "accent")],
        [("dshw config set kobold.model_path ~/model.gguf", "accent")],
        [(t("For a server that runs already, set only kobold.base_url."), "dim")],
    ]


def setup_notice(key: str) -> list[Line]:
    return [setup_help()[0], [(t("{key} sets it up.", key=key), "dim")]]
