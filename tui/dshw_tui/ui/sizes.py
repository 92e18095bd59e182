"""The three borders that the user can move, and how far each has been moved."""

from collections.abc import Mapping
from typing import Literal

# Between the side column and the rest; between the trace and the bottom row; between the waterfall and the inspector.
Border = Literal["side", "bottom", "inspector"]

_REACH: dict[Border, range] = {"side": range(-2, 5), "bottom": range(-2, 5), "inspector": range(-3, 5)}
_SIDE_SHARE, _SIDE_LEAST, _SIDE_MOST = 0.34, 42, 64
_SIDE_STEPS_ACROSS = 24
_STEP_RATIO = 1.35


class Sizes:
    """Counts steps instead of cells, so that a choice suits any terminal. A step up enlarges the part named."""

    def __init__(self, steps: Mapping[str, int]) -> None:
        self.steps: dict[str, int] = {name: steps[name] for name in _REACH if steps.get(name) in _REACH[name]}

    def move(self, border: Border, by: int) -> bool:
        """Move a border, and return whether it could go that far."""
        step = self.steps.get(border, 0) + by
        if step in _REACH[border]:
            self.steps[border] = step
        return step in _REACH[border]

    def side_width(self, screen_width: int) -> int:
        usual = min(max(int(screen_width * _SIDE_SHARE), _SIDE_LEAST), _SIDE_MOST)
        return usual + self.steps.get("side", 0) * (screen_width // _SIDE_STEPS_ACROSS)

    def height_above(self, border: Border, usual: float) -> str:
        """Return the CSS height of what lies above a border, whose usual height is that many `fr`."""
        return f"{usual / _STEP_RATIO ** self.steps.get(border, 0):.3f}fr"
