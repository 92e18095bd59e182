"""A local model, served by KoboldCpp, to which the agent can hand work."""

from dshw.extension.feature import Feature, Lazy

FEATURE = Feature(
    name="kobold",
    tools=Lazy("dshw.kobold.tools:agent_tools"),
)
