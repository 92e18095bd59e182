"""Replaces the bridge of 0.1.0 in a home. A worker does so too, but too late for the run that started it."""

from contextlib import suppress
from pathlib import Path

from dshw.base.errors import DshwError
from dshw.harness.bridge_files import is_from_first_release


def renew_old_bridge(home: Path) -> bool:
    """Return whether it was renewed. If that fails, the doctor and the workbench go on reporting it."""
    if is_from_first_release(home):
        from dshw.harness.attach import follow_upgrade, is_served_by_us  # noqa: PLC0415 (needed only once)

        with suppress(DshwError):
            if is_served_by_us(home):
                follow_upgrade(home)
                return True
    return False
