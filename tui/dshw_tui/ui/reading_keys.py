"""The keys that scroll a text while the cursor stays in the list beside it."""

from dshw_tui.ui.virtual_list import LineView

_LINES = 3


class ReadingKeys:
    """Gives a view or a pane the actions `read_on` and `read_back`."""

    def text_beside(self) -> LineView:
        """Return the text that they scroll."""
        raise NotImplementedError

    def action_read_on(self) -> None:
        self.text_beside().step(_LINES)

    def action_read_back(self) -> None:
        self.text_beside().step(-_LINES)
