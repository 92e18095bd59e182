"""What a feature's check in `dshw doctor` is given, and what it may answer."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from dshw.base.errors import Problem
from dshw.sessions.session import Session
from dshw.settings import Config


class Coverage(Struct, frozen=True, kw_only=True):
    """The period in which an attached home's bridge should have passed on every call."""

    since_ms: int
    until_ms: int
    whole_home: bool  # False if only some profiles are attached


class DoctorContext(Struct, frozen=True, kw_only=True):
    home: Path
    sessions: Sequence[Session]

    config: Config | None
    """None if the settings are invalid, which the doctor reports itself."""

    coverage: Coverage | None
    """None if the home is not attached."""

    since_ms: int
    """Failures from before this time are too old to report."""

    demo: bool = False
    """Whether the home is the demo's, for which nothing of this machine is looked at."""

    @property
    def attached(self) -> bool:
        return self.coverage is not None


class DoctorNote(Struct, frozen=True):
    """Something that the doctor should mention, though it may well be meant. Unlike a problem, it fails nothing."""

    about: Problem


class DoctorFacts(Struct, frozen=True):
    """What a check found out that is neither good nor bad. `dshw doctor --json` has it under the feature's name."""

    facts: Struct
