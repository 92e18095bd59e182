"""The guard checks tool calls before they run, and advises the agent."""

from dshw.extension.feature import Feature, Lazy, SpendSource

FEATURE = Feature(
    name="guard",
    tools=Lazy("dshw.guard.tools:agent_tools"),
    hooks=Lazy("dshw.guard.hooks:LiveGuard"),
    detectors=(Lazy("dshw.guard.findings:GuardDetector"),),
    spend=SpendSource(field="guard_charges", by_session=Lazy("dshw.harness.spending:_guard_charges")),
)
