"""The judge scores an agent's work."""

from dshw.extension.feature import Feature, Lazy

FEATURE = Feature(
    name="judge",
    tools=Lazy("dshw.judge.tools:agent_tools"),
)
