"""Rules on a tool call: by the rules, and then by the model if that is switched on. The strictest result wins."""

import os
import re

from dshw.base import jsontext
from dshw.base.errors import problem
from dshw.base.hooks import AskBridge, BeforeTool, Reaction, combined, tool_pattern
from dshw.base.settings import Config
from dshw.guard.live.journal import Deliberation, Journal
from dshw.guard.policy import DRILL_TOOL
from dshw.guard.rules import Rulebook
from dshw.sessions.tools import gist


class Screen:
    def __init__(self, book: Rulebook, config: Config, journal: Journal) -> None:
        self._book, self._config, self._journal = book, config, journal
        safety = config.guard.safety
        self._modelled = safety.tools if safety.enabled else ()
        # The bridge knows only `*`. Asking about too many tools is harmless.
        watched = ("*" if {"?", "["} & set(glob) else glob for glob in book.watched_tools)
        self.tools = (*watched, DRILL_TOOL, *self._modelled)

    async def check(self, call: BeforeTool, _: AskBridge) -> Reaction:
        by_rules = self._by_rules(call)
        if by_rules.decision == "deny" or not re.match(tool_pattern(self._modelled), call.tool):
            return by_rules
        from dshw.guard.live.safety import assess

        decision, by_model = await assess(call, self._config, _gist(call))
        self._journal.note(decision)
        return combined([by_rules, by_model])

    def _by_rules(self, call: BeforeTool) -> Reaction:
        tool = "bash" if call.tool == DRILL_TOOL else call.tool
        if not self._book.watches(tool):
            return Reaction()
        deliberation = Deliberation("rules", call)
        arguments = call.arguments if isinstance(call.arguments, dict) else {}
        if call.cwd and call.cwd != call.workspace:  # the session has moved, but its project is where it was
            arguments = arguments | {"workdir": os.path.join(call.cwd, str(arguments.get("workdir") or ""))}  # noqa: PTH118
        verdict = self._book.check_call(tool, arguments, cwd=call.workspace)
        if verdict.decision == "allow":
            self._journal.note(deliberation.decided("allow"))
            return Reaction()
        reason = problem(str(verdict.rule), "{why}", why=verdict.reason)
        self._journal.note(
            deliberation.decided(verdict.decision, rule=verdict.rule, reason=reason, subject=_gist(call))
        )
        return Reaction(decision=verdict.decision, reason=verdict.message, question=verdict.message)


def _gist(call: BeforeTool) -> str:
    return gist(jsontext.dumps(call.arguments).decode())
