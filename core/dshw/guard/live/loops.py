"""Tells an agent that it is stuck in a loop. It never blocks a call."""

from collections import deque
from dataclasses import dataclass, field

from msgspec import Raw

from dshw.analysis.findings.loops.detector import Loop, LoopDetector
from dshw.base import jsontext
from dshw.base.errors import Problem, problem
from dshw.extension.hooks import AfterTool, AskBridge, HookResult
from dshw.guard.decision_model.questions import score, yes_or_no
from dshw.guard.live.cache import get_or_create
from dshw.guard.live.excerpts import excerpt
from dshw.guard.live.recording import DecisionBuilder, DecisionWriter
from dshw.sessions.events import Block, ToolResult
from dshw.settings import Config

_SHOWN_CALLS = 4
_LEAST_CONFIDENCE = 0.5
_QUESTIONS = {
    "progress": yes_or_no("Did the last call bring the agent closer to finishing its task, or teach it something new?"),
    "stuck": score(
        "Judging by these calls, how is the agent doing?",
        ["making progress", "slow, but still trying new things", "stuck in a loop that will not end by itself"],
    ),
}
_ADVICE = "Stop and say what you have learned. Then try something different, or tell the user what is in the way."


@dataclass
class _Run:
    detector: LoopDetector = field(default_factory=LoopDetector)
    recent: deque[dict[str, str]] = field(default_factory=lambda: deque(maxlen=_SHOWN_CALLS))
    last: int | None = None  # a hash of the latest call and its result
    doubted: bool = False  # the latest call has not been shown to bring progress
    quiet_for: int = 0


class LoopGuard:
    def __init__(self, config: Config, writer: DecisionWriter) -> None:
        self._config, self._settings, self._decisions = config, config.guard.loops, writer
        self._runs: dict[object, _Run] = {}

    async def watch(self, call: AfterTool, _: AskBridge) -> HookResult | None:
        if call.tool in self._settings.exclude:
            return None
        builder = DecisionBuilder("loops", call)
        run = get_or_create(self._runs, (call.session, call.prompt_id), _Run)  # afresh when the user speaks
        arguments = jsontext.dumps(call.arguments).decode()
        loop = run.detector.add_result(call.tool, arguments, as_logged(call.output, call.failed))
        before, run.last = run.last, hash((call.tool, arguments, call.output))
        cooling, run.quiet_for = run.quiet_for > 0, max(0, run.quiet_for - 1)
        if self._settings.ask_model:
            run.recent.append(self._shown(call))
        if cooling or before == run.last:  # the harness has a reminder of its own for exact repeats
            return None
        if loop:
            reason = _described(loop)
            self._decisions.note(builder.decided("notice", rule=reason.code, reason=reason))
            return self._notice(run, reason)
        if not self._settings.ask_model or run.detector.moved_on or run.detector.is_waiting:
            return None
        doubted, run.doubted = run.doubted, True
        return await self._ask(call, run, builder) if doubted else None

    async def _ask(self, call: AfterTool, run: _Run, builder: DecisionBuilder) -> HookResult | None:
        from dshw.guard.decision_model.decider import decider_for  # noqa: PLC0415 - httpx is slow to load

        state = {"task": self._decisions.redactor.cut(call.prompt), "latest_calls": list(run.recent)}
        batch = await decider_for(self._config).ask(state, _QUESTIONS, self._settings.timeout_s)
        progress, stuck = batch.answers["progress"], batch.answers["stuck"]
        idle = progress is not None and progress.yes < self._settings.progress_below
        run.doubted = idle or progress is None
        # The top level's own probability tells loops from slow work better than the expected level does.
        facts = {"probability": stuck.of("2"), "confidence": stuck.confidence} if stuck else {}
        if not (idle and stuck and stuck.of("2") >= self._settings.stuck_at and stuck.confidence >= _LEAST_CONFIDENCE):
            self._decisions.note(builder.decided("none", batch, **facts))
            return None
        reason = problem("loop-model", "The latest calls seem to bring no progress.")
        self._decisions.note(builder.decided("notice", batch, rule=reason.code, reason=reason, **facts))
        return self._notice(run, reason)

    def _shown(self, call: AfterTool) -> dict[str, str]:
        redactor = self._decisions.redactor
        arguments, output = excerpt(call.arguments, 300, redactor), excerpt(call.output, 800, redactor)
        return {"tool": call.tool, "arguments": arguments, "output": output}

    def _notice(self, run: _Run, reason: Problem) -> HookResult:
        run.doubted, run.quiet_for = False, self._settings.cooldown
        return HookResult(notices=(f"[dshw loop guard] {reason.message} {_ADVICE}",))


def as_logged(output: str, failed: bool) -> ToolResult:
    """Return the result as the log will have it, so that the guard and `explain` read it alike."""
    return ToolResult("tool/result", 0, 0, 0, "", [Block("text", output)], failed, None, Raw(), None)


def _described(loop: Loop) -> Problem:
    tools = ", ".join(loop.tools)
    if loop.kind == "failure":
        return problem(
            "loop-failure", "{tools} has failed {rounds} times in the same way.", tools=tools, rounds=loop.rounds
        )
    said = "The same calls ({tools}) have had the same results {rounds} times in a row."
    return problem("loop-cycle", said, tools=tools, rounds=loop.rounds)
