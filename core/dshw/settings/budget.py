"""The `budget` section of `config.yaml`."""

from typing import Annotated

from msgspec import Meta

from dshw.settings.money import CurrencyCode
from dshw.settings.section import Section

Limit = Annotated[float, Meta(gt=0, le=1e9)]


class Budgets(Section, frozen=True):
    """The most that the user wants to spend in one harness home."""

    session: Limit | None = None
    """The limit for one session with all its subagents. The workbench and `dshw usage` show the dearest session that
    was used today.
    Example: `2`
    """

    day: Limit | None = None
    """The limit for the whole home in a calendar day, in this machine's time zone. Example: `5`"""

    month: Limit | None = None
    """The limit for the whole home in a calendar month, in this machine's time zone. Example: `50`"""

    currency: CurrencyCode | None = None
    """The currency of the limits. Without it, the `currency` or `language` setting decides, and otherwise it is
    dollars. The system's locale never does.
    Example: `USD`
    """

    stop: bool = False
    """End an attached run when a limit is reached."""

    @property
    def any_set(self) -> bool:
        return bool(self.session or self.day or self.month)
