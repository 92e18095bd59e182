"""Loads `config.yaml`. An error names the key and suggests the right one."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from dshw.base.errors import DshwError
from dshw.base.paths import config_dir
from dshw.settings import Config
from dshw.settings.money import with_currency_codes

T = TypeVar("T")


def config_path() -> Path:
    return config_dir() / "config.yaml"


def load_config(path: Path | None = None) -> Config:
    """Read and check the settings. A missing file gives the defaults."""
    path = path or config_path()
    if not path.exists():
        return Config()
    from dshw.base.yaml_hints import read_settings  # noqa: PLC0415 (PyYAML is slow to import)

    return as_config(read_settings(path), path)


def as_config(written: Any, path: Path) -> Config:
    """Check what was read from a settings file."""
    return as_shape(with_currency_codes(written or {}), Config, path)


def as_shape(written: Any, shape: type[T], path: Path, key: str = "") -> T:
    """Convert what a user wrote at `key` of a file to `shape`. An error names the key that is wrong."""
    written = _without_blanks(written)
    try:
        return msgspec.convert(written, shape, strict=False)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        from dshw.base.validation_errors import conversion_error  # noqa: PLC0415 (msgspec.inspect is slow)

        raise conversion_error(written, shape, path, key, code="bad_config", strict=False) or error from error


def unknown_name(path: Path, key: str, word: str, choices: list[str]) -> DshwError:
    """Return the error for `word`, found at `key`, not being one of `choices`."""
    from dshw.base.validation_errors import unknown_choice  # noqa: PLC0415 (msgspec.inspect is slow)

    found = unknown_choice(word, choices)
    return DshwError(found.code, found.template, path=str(path), key=key, **found.params)


def _without_blanks(value: Any) -> Any:
    """Drop each key that has no value, as when its entries are commented out, so that it gets its default.

    A model's `extra` is left as it is, since a null there removes a field from each request.
    """
    if isinstance(value, dict):
        kept = {key: item for key, item in value.items() if item is not None}
        return {key: item if key == "extra" else _without_blanks(item) for key, item in kept.items()}
    return [_without_blanks(item) for item in value] if isinstance(value, list) else value
