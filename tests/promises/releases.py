"""Each version has a folder here. Once it is released, its folder never changes."""

from pathlib import Path

import dshw

RELEASES = sorted(Path(__file__).parent.glob("[0-9]*/"))
CURRENT = Path(__file__).with_name(dshw.__version__)
