"""Which messages ask the agent for something, and in what words."""

import re

from dshw.base import jsontext
from dshw.sessions.events import Message, text_of

# A person, a goal, a timer or another agent. The harness's other messages only give context.
SOURCES = frozenset({"user", "user-question-reply", "goal", "schedule", "team-message", "agent-message", "coordinator"})
# The first of these in a turn names it.
OPENERS = SOURCES | {"subagent-settled"}
# These can start a turn too, but may also just come along with a prompt.
NEWS = frozenset({"subagent-report", "tool-jobs"})

_OBJECTIVE = re.compile(r'<goal_round>\nObjective: (".*")\n')


def words_of(message: Message) -> str:
    """Return a prompt's text. For a goal's round that is only the objective, since the rest never varies."""
    text = text_of(message.blocks)
    if message.source == "goal" and (quoted := _OBJECTIVE.match(text)):
        try:
            return str(jsontext.loads(quoted[1]))
        except ValueError:
            return text
    return text
