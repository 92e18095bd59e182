"""The rules that allow, ask about or deny a command or a tool call, with no model."""

from dshw.guard.rules.calls import COMMAND_TOOLS, History
from dshw.guard.rules.catastrophes import CATASTROPHES
from dshw.guard.rules.loading import load_rulebook, rules_path
from dshw.guard.rules.rule import Decision, Rule, RuleVerdict
from dshw.guard.rules.rulebook import Rulebook

# Harmless commands with a known verdict, to prove that an installed guard is live.
PROBES: dict[Decision, str] = {
    "deny": "echo dshw-drill-deny",
    "ask": "echo dshw-drill-ask",
    "allow": "echo dshw-drill-allow",
}

__all__ = [
    "CATASTROPHES",
    "COMMAND_TOOLS",
    "PROBES",
    "Decision",
    "History",
    "Rule",
    "RuleVerdict",
    "Rulebook",
    "load_rulebook",
    "rules_path",
]
