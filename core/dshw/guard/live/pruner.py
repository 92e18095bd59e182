"""Hides the tools that a session will not need. It chooses once, since a change empties the provider's cache."""

import asyncio
import re

from dshw.base.errors import problem
from dshw.extension.hooks import AskBridge, HookResult, OfferedTool, PromptSent, tool_pattern
from dshw.guard.decision_model.decider import decider_for
from dshw.guard.decision_model.questions import Question, WeighedAnswer, score
from dshw.guard.live.recording import DecisionBuilder, DecisionWriter
from dshw.settings import Config

CORE_TOOLS = (
    *("bash", "pwsh", "job_*", "terminal_*", "run_code", "working_directory"),
    *("read", "write", "edit", "str_replace_editor", "glob", "grep"),
    *("skill", "ask_user_question", "exit_plan_mode", "structured_output", "report"),
)
_SHORTEST_TASK_BYTES = 12
_RELEVANT = 1.0  # the expected level above which a tool is more likely needed than not
_DESCRIPTION_CHARACTERS = 400


class ToolPruner:
    def __init__(self, config: Config, writer: DecisionWriter) -> None:
        self._config, self._settings, self._decisions = config, config.guard.pruner, writer
        self._core = re.compile(tool_pattern((*CORE_TOOLS, *self._settings.keep)))

    async def prune(self, prompt: PromptSent, _: AskBridge) -> HookResult:
        return HookResult(hide=await (self._choose(prompt) if prompt.first else self._recall(prompt)))

    async def _choose(self, prompt: PromptSent) -> tuple[str, ...]:
        builder, settings, decider = DecisionBuilder("pruner", prompt), self._settings, decider_for(self._config)
        optional = [tool for tool in prompt.tools if not (self._core.match(tool.name) or _names(prompt, tool.name))]
        if len(optional) <= settings.max_extra or len(prompt.prompt.encode(errors="replace")) < _SHORTEST_TASK_BYTES:
            return ()
        questions = {f"tool_{number}": _question(tool) for number, tool in enumerate(optional)}
        batch = await decider.ask({"task": decider.redactor.cut(prompt.prompt)}, questions, settings.timeout_s)
        # A tool with no answer stays.
        rated = [(answer, tool) for answer, tool in zip(batch.answers.values(), optional, strict=True) if answer]
        rated.sort(key=lambda pair: _rank(pair[0]), reverse=True)
        relevant = sum(answer.score > _RELEVANT for answer, _ in rated)
        hidden = [tool for _, tool in rated[max(settings.min_extra, min(relevant, settings.max_extra)) :]]
        names = tuple(tool.name for tool in prompt.tools if tool in hidden)
        reason = problem("pruned", "Hid {hidden} of {all} tools.", hidden=len(hidden), all=len(prompt.tools))
        facts = {"reason": reason, "names": names, "removed_chars": sum(tool.chars for tool in hidden)}
        self._decisions.note(builder.decided("pruned", batch, **facts) if hidden else builder.decided("none", batch))
        return names

    async def _recall(self, prompt: PromptSent) -> tuple[str, ...]:
        """Return the earlier choice, without any tool that the user now names."""
        builder = DecisionBuilder("pruner", prompt)
        before = prompt.hidden if prompt.hidden is not None else await asyncio.to_thread(self._stored, prompt)
        hidden = tuple(name for name in before if not (self._core.match(name) or _names(prompt, name)))
        if restored := [name for name in before if name not in hidden]:
            reason = problem("restored", "Brought back {tools}.", tools=", ".join(restored))
            self._decisions.note(builder.decided("pruned", reason=reason, names=hidden))
        return hidden

    def _stored(self, prompt: PromptSent) -> tuple[str, ...]:
        """Return the stored choice. A fork keeps its parent's, so that the provider's cache stays valid."""
        for session in filter(None, (prompt.session, *prompt.sources, prompt.parent)):
            if choices := [each for each in self._decisions.store.decisions(session) if each.feature == "pruner"]:
                return next((each.names for each in reversed(choices) if each.action == "pruned"), ())
        return ()


def _names(prompt: PromptSent, tool: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(tool)}(?!\w)", prompt.prompt, re.ASCII | re.IGNORECASE))


def _question(tool: OfferedTool) -> Question:
    return score(
        f"A coding agent can already read, search and edit files and run commands. Will it need the tool {tool.name} "
        f"for this task? The tool's description: {tool.description[:_DESCRIPTION_CHARACTERS]}",
        ["no", "perhaps", "yes"],
    )


def _rank(answer: WeighedAnswer) -> tuple[float, float]:
    return answer.score, answer.confidence
