"""Live control stops, pauses and steers the runs of an attached harness, and answers what they ask."""

from dshw.extension.feature import Feature, Lazy, SmallStoreSpec

FEATURE = Feature(
    name="live",
    hooks=Lazy("dshw.live.relay:Relay"),
    annotators=(Lazy("dshw.live.timeline:Timeline"),),
    detectors=(Lazy("dshw.live.findings:HoldDetector"),),
    revisions=Lazy("dshw.live.interventions:intervention_revisions"),
    doctor=Lazy("dshw.live.doctor:control_problems"),
    stores=(
        SmallStoreSpec(
            kind="interventions",
            file="interventions.sqlite",
            redact=Lazy("dshw.live.interventions:redact_interventions"),
            forget=Lazy("dshw.live.interventions:forget_interventions"),
        ),
        SmallStoreSpec(
            kind="breakpoints",
            file="control.sqlite",
            redact=Lazy("dshw.live.store:remove_leftovers"),
            forget=Lazy("dshw.live.store:forget_breakpoints"),
        ),
    ),
)
