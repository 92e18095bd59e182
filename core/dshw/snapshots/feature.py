"""Snapshots keep the workspace as it was before each step, for reruns and for the list of a run's changes."""

from dshw.extension.feature import Feature, Lazy, SmallStoreSpec

FEATURE = Feature(
    name="snapshots",
    hooks=Lazy("dshw.snapshots.hooks:LiveSnapshots"),
    file_history=Lazy("dshw.snapshots.intervals:intervals_of"),
    doctor=Lazy("dshw.snapshots.doctor:snapshot_problems"),
    stores=(
        SmallStoreSpec(
            kind="snapshots",
            file="snapshots.sqlite",
            redact=Lazy("dshw.snapshots.retention:redact"),
            forget=Lazy("dshw.snapshots.retention:forget"),
        ),
    ),
)
