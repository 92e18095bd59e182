"""Checks a tool call against the rules, and then with the model if that is on. The strictest result wins."""

import logging
import re

from dshw.base import jsontext
from dshw.base.errors import problem
from dshw.extension.hooks import ApprovalAnswered, AskBridge, BeforeTool, HookResult, merge_results, tool_pattern
from dshw.guard.fallback.policy import DRILL_TOOL, guarded_tools
from dshw.guard.live.recording import SUBJECT_CHARACTERS, DecisionBuilder, DecisionWriter
from dshw.guard.rules import History, Rulebook
from dshw.sessions.dsh.tools import gist
from dshw.settings import Config

log = logging.getLogger(__name__)


class ToolCallChecker:
    """Decides whether to allow, ask about or deny each tool call, and records the decision."""

    def __init__(self, book: Rulebook, config: Config, writer: DecisionWriter) -> None:
        self._book, self._config, self._decisions = book, config, writer
        self._history = History()
        safety = config.guard.safety
        self._modelled = safety.tools if safety.enabled else ()
        self.tools = guarded_tools(config.guard, book)

    async def check(self, call: BeforeTool, _: AskBridge) -> HookResult:
        by_rules = self._by_rules(call)
        if by_rules.decision == "deny" or not re.match(tool_pattern(self._modelled), call.tool):
            return by_rules
        from dshw.guard.live.safety import assess  # noqa: PLC0415 - httpx is slow to load

        try:
            decision, by_model = await assess(call, self._config, _gist(call))
        except Exception:
            if by_rules.decision == "allow":
                raise
            log.exception("The guard's safety check failed.")  # `on_error` would let the call run unasked
            return by_rules
        self._decisions.note(decision)
        if (by_rules.decision, by_model.decision) == ("ask", "deny"):  # the rule's question will never be put
            self._decisions.note(
                ApprovalAnswered(
                    session=call.session, call_id=call.call_id, step=call.step, outcome="cancelled", runs=False
                )
            )
        return merge_results([by_rules, by_model])

    def _by_rules(self, call: BeforeTool) -> HookResult:
        tool = "bash" if call.tool == DRILL_TOOL else call.tool
        if not self._book.watches(tool):
            return HookResult()
        builder = DecisionBuilder("rules", call)
        arguments = call.arguments if isinstance(call.arguments, dict) else {}
        history = self._history.of_session(call.session or "")
        verdict = self._book.check_call(tool, arguments, call.workspace, moved_to=call.cwd, history=history)
        if verdict.decision == "allow":
            self._decisions.note(builder.decided("allow"))
            return HookResult()
        reason = problem(str(verdict.rule), "{why}", why=verdict.reason)
        subject = _subject(call, verdict.subject)
        self._decisions.note(builder.decided(verdict.decision, rule=verdict.rule, reason=reason, subject=subject))
        return HookResult(decision=verdict.decision, reason=verdict.message, question=verdict.message)


def _subject(call: BeforeTool, matched: str) -> str:
    """Return the start of the call, or the matched command if the call spells it out further on.

    A command that only appears after expansion is not returned, since a variable could hold a secret.
    """
    start, values = _gist(call), call.arguments.values() if isinstance(call.arguments, dict) else ()
    further_on = matched not in start[:SUBJECT_CHARACTERS] and any(matched in str(value) for value in values)
    return matched if further_on else start


def _gist(call: BeforeTool) -> str:
    return gist(jsontext.dumps(call.arguments).decode(), call.tool)
