"""Reads other programs' JSON, whose shape is not ours to rely on."""

from pathlib import Path
from typing import Any

from dshw.base import jsonfile
from dshw.base.errors import DshwError
from dshw.base.limits import CONFIG_BYTES


def read_json(path: Path, limit: int = CONFIG_BYTES) -> dict[str, Any]:
    content = jsonfile.read_json(path, limit)
    if not isinstance(content, dict):
        raise DshwError("bad_json", "{path} does not hold a JSON object.", path=str(path))
    return content


def mapping(value: object, *keys: str) -> dict[str, Any]:
    """Return the dict that lies under `keys`, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def records(value: object) -> list[dict[str, Any]]:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [item for item in items if isinstance(item, dict)]


def text(record: dict[str, Any], *keys: str) -> str:
    """Return the text of the first of `keys` that has any, on one line."""
    return next((" ".join(value.split()) for key in keys if isinstance(value := record.get(key), str) and value), "")


def strings(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
