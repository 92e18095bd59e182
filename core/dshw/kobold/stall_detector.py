"""Tells a server that is working from one that has hung. Both answer their status endpoints."""

import time
from collections.abc import Sequence

import psutil

from dshw.base.processes import cpu_seconds
from dshw.kobold.api import ServerActivity
from dshw.kobold.log import Log
from dshw.kobold.store import ServerJob

_WORKING_SHARE = 0.05  # of a core; answering status requests takes less


class StallDetector:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._marker: object = self
        self._marked_at = self._computed_at = 0.0
        self._sampled_at, self._cpu_s = time.time(), float("inf")

    def quiet_s(
        self, activity: ServerActivity | None, jobs: Sequence[ServerJob], tree: Sequence[psutil.Process]
    ) -> float:
        """Return the seconds since the last sign of work in the server's counters, log, streams or CPU time."""
        now, cpu_s = time.time(), cpu_seconds(tree)
        if activity and activity.marker != self._marker:
            self._marker, self._marked_at = activity.marker, now - activity.marker_age_s
        # Reading a long prompt shows nowhere else. Once an answer has begun, only its tokens count.
        answering = any(job.running and job.progress_at for job in jobs)
        if not answering and cpu_s - self._cpu_s > _WORKING_SHARE * (now - self._sampled_at):
            self._computed_at = now
        self._sampled_at, self._cpu_s = now, cpu_s
        return now - max(self._marked_at, self._computed_at, self._log.written_at, *(job.progress_at for job in jobs))
