"""A local model, served by KoboldCpp, to which the agent can hand work."""

from contextlib import closing
from typing import TYPE_CHECKING

from dshw.extension.feature import Feature, Lazy, SmallStoreSpec

if TYPE_CHECKING:
    from dshw.redaction import Redactor


def _redact_jobs(redactor: "Redactor") -> None:
    from dshw.kobold import cleanup, store  # noqa: PLC0415 - a record loads its parts only when asked

    jobs = store.ServerStore("any")  # one database has the jobs of every address
    with closing(jobs.store):
        cleanup.redact_store(jobs, redactor)


FEATURE = Feature(
    name="kobold",
    tools=Lazy("dshw.kobold.tools:agent_tools"),
    stores=(
        SmallStoreSpec(
            kind="jobs",
            file="kobold.sqlite",
            redact=_redact_jobs,
            forget=Lazy("dshw.kobold.store:forget_session"),
        ),
    ),
)
