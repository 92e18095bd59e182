"""The marks that the shaper leaves in a tool's output."""

import re

_HEADING = "[dshw left out routine lines. The full output is at "
_GAP = re.compile(r"^\[\d+ routine lines\]\n", re.MULTILINE)


def heading(path: str) -> str:
    return f"{_HEADING}{path}]\n"


def gap(lines: int) -> str:
    return f"[{lines} routine lines]\n"


def kept_parts(output: str) -> list[str]:
    """Return the parts of the tool's own output that are left, in order. Output that was not shaped is one part."""
    return _GAP.split(output.partition("\n")[2]) if output.startswith(_HEADING) else [output]
