"""Calls one feature's doctor check without the rest of the doctor."""

from dshw.base.errors import DshwError
from dshw.extension.doctor import Coverage, DoctorContext
from dshw.settings.loading import load_config


def attached_context(home, sessions=()):
    """What the doctor would hand over for an attached home, with the settings as they are now."""
    try:
        config = load_config()
    except DshwError:
        config = None
    coverage = Coverage(since_ms=0, until_ms=0, whole_home=True)
    return DoctorContext(home=home, sessions=sessions, config=config, coverage=coverage, since_ms=0)
