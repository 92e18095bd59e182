"""Steering puts the judge into a running agent's loop."""

from dshw.extension.feature import Feature, Lazy, SessionStoreSpec, SpendSource

FEATURE = Feature(
    name="steering",
    hooks=Lazy("dshw.steering.hooks:LiveSteering"),
    detectors=(Lazy("dshw.steering.findings:JudgeDetector"),),
    annotators=(Lazy("dshw.steering.annotator:ReviewAnnotator"),),
    spend=SpendSource(
        field="judge_charges",
        by_session=Lazy("dshw.steering.spending:judge_charges"),
        outside_sessions=Lazy("dshw.steering.spending:manual_judge_charges"),
        in_listing=True,
    ),
    revisions=Lazy("dshw.steering.revisions:review_revisions"),
    doctor=Lazy("dshw.steering.doctor:steering_problems"),
    reported_settings=("mode", "shadow", "features"),
    stores=(SessionStoreSpec(kind="cycles", file="steering.sqlite", open=Lazy("dshw.steering.store:ReviewStore")),),
)
