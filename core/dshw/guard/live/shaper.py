"""Removes routine progress lines from long output. Doubtful lines stay, and the full output is saved."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, groupby

from dshw.base.errors import DshwError, problem
from dshw.extension.hooks import AfterTool, AskBridge, HookResult
from dshw.guard.decision_model.decider import decider_for
from dshw.guard.decision_model.questions import Question, choice
from dshw.guard.live.cache import get_or_create
from dshw.guard.live.excerpts import excerpt
from dshw.guard.live.recording import DecisionBuilder, DecisionWriter
from dshw.guard.shaped_output import gap, heading
from dshw.settings import Config

_MOST_SHAPES, _LEAST_LINES, _LEAST_SHARE = 24, 3, 0.25
_LEAST_CONFIDENCE = 0.6
_KEPT_AT_THE_END = 5  # lines, among them the exit code and the harness's own notes
_SHOWN_CHARACTERS = 400
_FOOTER_CHARACTERS = 300
_VARYING = re.compile(r"\b[0-9a-f]{6,}\b|\d+")
# Lines of one shape can differ in just what matters, as "0 failed" and "3 failed" do.
_ALARMING = re.compile(r"error|warn|fail|fatal|panic|exception|traceback|denied|错误|警告|失败|异常", re.IGNORECASE)
_KINDS = {
    "progress": "routine progress that nobody needs to read",
    "summary": "a result, total or other data that the command was run to get",
    "warning": "a warning",
    "failure": "an error or a failure",
}


class OutputShaper:
    def __init__(self, config: Config, writer: DecisionWriter) -> None:
        self._config, self._settings, self._decisions = config, config.guard.shaper, writer
        self._tries: dict[object, Iterator[int]] = {}

    async def shape(self, call: AfterTool, ask_bridge: AskBridge) -> HookResult | None:
        builder, settings = DecisionBuilder("shaper", call), self._settings
        if call.failed or not call.rewritable or len(call.output) < settings.min_chars:
            return None
        lines = call.output.splitlines(keepends=True)
        groups = _repeated(lines)
        repeated = sum(len(lines[at]) for group in groups for at in group)
        if repeated < _LEAST_SHARE * len(call.output):
            return None
        if next(get_or_create(self._tries, (call.session, call.turn), count)) >= settings.per_turn:
            return None
        decider = decider_for(self._config)
        arguments = excerpt(call.arguments, _SHOWN_CHARACTERS, decider.redactor)
        samples = (decider.redactor.cut(lines[group[0]][:_SHOWN_CHARACTERS]) for group in groups)
        questions = {f"line_{number}": _question(sample) for number, sample in enumerate(samples)}
        batch = await decider.ask({"tool": call.tool, "arguments": arguments}, questions, settings.timeout_s)
        routine = {
            at
            for group, answer in zip(groups, batch.answers.values(), strict=True)
            if answer and answer.choice == "progress" and answer.confidence >= _LEAST_CONFIDENCE
            for at in group
        }
        text = "".join(_without(lines, routine))
        if len(text) + _FOOTER_CHARACTERS >= len(call.output):
            self._decisions.note(builder.decided("none", batch))
            return None
        try:
            whole = await ask_bridge("spill", {"text": call.output})
        except DshwError as error:
            self._decisions.note(builder.decided("none", batch, fault=error.problem))
            return None
        # At the top, since the harness reads the exit code from the end.
        text = heading(whole["locator"]) + text
        sizes = {"before": len(call.output), "after": len(text), "path": whole["locator"]}
        reason = problem("shaped", "From {before:,} to {after:,} characters. The full output is at {path}", **sizes)
        self._decisions.note(
            builder.decided("shaped", batch, reason=reason, removed_chars=len(call.output) - len(text))
        )
        return HookResult(output=text)


def _repeated(lines: list[str]) -> list[list[int]]:
    """The positions of lines that differ only in their numbers, for the shapes that take the most room."""
    shapes = defaultdict(list)
    for at, line in enumerate(lines[:-_KEPT_AT_THE_END]):
        if line.strip() and not _ALARMING.search(line):
            shapes[" ".join(_VARYING.sub("#", line).split())].append(at)
    groups = [group for group in shapes.values() if len(group) >= _LEAST_LINES]
    return sorted(groups, key=lambda group: -sum(len(lines[at]) for at in group))[:_MOST_SHAPES]


def _question(line: str) -> Question:
    return choice(
        f"The output of this call has many lines like the following. What kind is it?\n{line.strip()}", _KINDS
    )


def _without(lines: list[str], routine: set[int]) -> Iterator[str]:
    for dropped, positions in groupby(range(len(lines)), routine.__contains__):
        run = [lines[at] for at in positions]
        text, marker = "".join(run), gap(len(run))
        yield marker if dropped and len(marker) < len(text) else text
