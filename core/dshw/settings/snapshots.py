"""The `snapshots` section of `config.yaml`."""

from typing import Annotated

from msgspec import Meta

from dshw.settings.section import Section


class Snapshots(Section, frozen=True):
    enabled: bool = False
    """Copy the workspace before each step of an attached run. It needs git. The copies are exact, so they hold any
    secret that is in a file which git does not ignore.
    """

    max_days: Annotated[float, Meta(ge=0, le=1e5)] = 14
    """Delete snapshots after this many days."""

    max_mb: Annotated[float, Meta(ge=0, le=1e9)] = 2000
    """Past this many megabytes, delete the oldest snapshots. A workspace that is larger by itself gets none."""
