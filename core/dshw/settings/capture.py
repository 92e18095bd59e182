"""The `capture` section of `config.yaml`."""

from typing import Annotated

from msgspec import Meta

from dshw.settings.section import Section


class Capture(Section, frozen=True):
    enabled: bool = True
    """Capture the model calls of an attached harness."""

    providers: tuple[str, ...] = ()
    """Capture only these providers, in any letter case. An empty list means all, and `deepseek` stands for every
    DeepSeek provider. `dshw doctor` names an entry that matches nothing.
    Example: `[deepseek]`
    """

    deltas: bool = False
    """Also keep each chunk of the stream."""

    max_string: Annotated[int, Meta(ge=0)] = 0
    """Cut strings that are longer than this, after redacting them."""

    max_days: Annotated[float, Meta(ge=0, le=1e5)] = 30
    """Delete calls after this many days. An imported call counts from the day of the import."""

    max_calls: Annotated[int, Meta(ge=0)] = 50_000
    """Past this many calls, delete those that were stored first."""

    max_mb: Annotated[float, Meta(ge=0, le=1e9)] = 500
    """Past this many megabytes, delete the calls that were stored first."""
