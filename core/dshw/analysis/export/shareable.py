"""What an export for reading and a bundle have in common."""

from collections.abc import Collection
from typing import Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from dshw.analysis.export.redactor import with_strings_masked
from dshw.analysis.family import is_partial
from dshw.base.errors import DshwError
from dshw.redaction.leftovers import Leftover
from dshw.sessions.dsh.masking import Masks
from dshw.sessions.trace import Trace


class Shareable(Struct, frozen=True, kw_only=True):
    """A session with its subagents, ready to be written to a file."""

    secrets_removed: int | None = None  # None if it was not redacted
    left_in: list[Leftover] = []  # random-looking strings, for the user to judge

    @property
    def traces(self) -> list[Trace]:
        """The session's trace, and then those of its subagents and theirs."""
        raise NotImplementedError

    @property
    def partial(self) -> bool:
        """Whether a log is damaged, or a subagent's is missing."""
        return is_partial(self.traces)

    def masked_with(self, masks: Masks) -> Self:
        raise NotImplementedError


Gathered = TypeVar("Gathered", bound=Shareable)


def with_masks(gathered: Gathered, strings: Collection[str]) -> Gathered:
    """Also mask and count the user's strings. A string that is not there is an error, as it may be a typo."""
    if not strings:
        return gathered
    result, found = with_strings_masked(gathered.masked_with, strings)
    if missing := next((each for each in strings if each not in found), None):
        raise DshwError("not_found", "The export does not hold {text!r}, so nothing was written.", text=missing)
    left_in = [each for each in gathered.left_in if each.text not in found]
    return replace(result, secrets_removed=(gathered.secrets_removed or 0) + len(found), left_in=left_in)
