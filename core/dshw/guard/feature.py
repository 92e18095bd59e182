"""The guard checks tool calls before they run, and advises the agent."""

from dshw.extension.feature import Feature, Lazy, SessionStoreSpec, SpendSource

FEATURE = Feature(
    name="guard",
    tools=Lazy("dshw.guard.tools:agent_tools"),
    hooks=Lazy("dshw.guard.hooks:LiveGuard"),
    detectors=(Lazy("dshw.guard.findings:GuardDetector"),),
    spend=SpendSource(field="guard_charges", by_session=Lazy("dshw.guard.spending:guard_charges")),
    records=Lazy("dshw.guard.session_decisions:SessionDecisions"),
    revisions=Lazy("dshw.guard.revisions:decision_revisions"),
    rulings=Lazy("dshw.guard.rulings:rulings_in"),
    doctor=Lazy("dshw.guard.doctor:guard_problems"),
    reported_settings=("enabled", "unanswered", "on_error", "features"),
    stores=(SessionStoreSpec(kind="decisions", file="guard.sqlite", open=Lazy("dshw.guard.store:DecisionStore")),),
)
