"""The inspector lets the agent ask about its own runs."""

from dshw.extension.feature import Feature, Lazy

FEATURE = Feature(
    name="inspector",
    tools=Lazy("dshw.inspector.tools:agent_tools"),
)
