"""Lets a harness in a throwaway home, such as a replay's, be controlled as if it ran in the user's own."""

import os
from pathlib import Path

from msgspec import Struct

from dshw.base import jsontext
from dshw.base.paths import data_dir

_VARIABLE = "DSHW_CONTROLLED_FROM"


class Host(Struct, frozen=True):
    """Where a harness takes its breakpoints and orders from, and where its runs are listed."""

    home: str
    data_folder: str
    session: str | None = None  # whose own breakpoints apply to every run of the harness


def guest_environment(home: Path, session: str | None = None) -> dict[str, str]:
    """Return the variables with which an attached harness is controlled from `home`. It stands in for `session`."""
    return {_VARIABLE: jsontext.dumps(Host(str(home), str(data_dir()), session)).decode()}


def host_of(home: Path) -> Host:
    """Return the host of the harness whose worker this process is."""
    written = os.environ.get(_VARIABLE)
    return jsontext.decode(written, Host) if written else Host(str(home), str(data_dir()))
