"""The inventory of what this machine and this harness can do."""

from dshw.extension.feature import Feature, Lazy

FEATURE = Feature(
    name="capabilities",
    tools=Lazy("dshw.capabilities.tools:agent_tools"),
    doctor=Lazy("dshw.capabilities.doctor:inventory_checkup"),
)
