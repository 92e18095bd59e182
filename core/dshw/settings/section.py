"""The base class and the value types that the sections of `config.yaml` share."""

from typing import Annotated

from msgspec import Meta, Struct

from dshw.base.errors import DshwError

Count = Annotated[int, Meta(ge=0, le=1_000_000)]
Dollars = Annotated[float, Meta(ge=0, le=1e6)]
Seconds = Annotated[float, Meta(gt=0, le=1e6)]
Variable = Annotated[str, Meta(pattern=r"^[A-Za-z_]\w*$", examples=["MY_API_KEY"])]  # of the environment


class SettingError(DshwError, ValueError):
    """An error for settings that do not go together. Since it is a `ValueError`, msgspec adds where they are."""


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """The base class of every section. It refuses unknown keys."""
