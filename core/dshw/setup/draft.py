"""Changes `config.yaml`. The whole result is checked first, so a change that is refused leaves the file as it was."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from dshw.base.errors import DshwError, unwritable
from dshw.base.files import read_start, write_whole
from dshw.base.limits import CONFIG_BYTES
from dshw.base.yaml_hints import parse_settings
from dshw.settings import Config
from dshw.settings.loading import as_config, config_path
from dshw.setup.names import Setting, name_of, setting_named
from dshw.setup.vetting import holds_a_secret, secret_error, vet
from dshw.setup.yaml_edit import Keys, edited, value_at, with_value


def typed_change(name: str, typed: str) -> tuple[Setting, Any]:
    """Return the setting of that name, and the value that was typed for it. Raise if that may not be stored."""
    if holds_a_secret(name):  # as in KEY=VALUE; the error for an unknown name would repeat it
        raise secret_error((config_path().name,))
    setting = setting_named(name)
    value = setting.read(typed)
    vet(setting.keys, value)
    return setting, value


class Draft:
    """The settings file as it would be after `changes`, which are values by name. None takes a setting out.

    Only the result has to be valid, so a change can mend a wrong value. `written` is what the file holds now.
    """

    def __init__(self, changes: Mapping[str, Any]) -> None:
        self._path = path = config_path()
        self._before = self._after = _read(path)
        self.written = expected = parse_settings(self._before, path) or {}
        if not isinstance(expected, dict):
            as_config(expected, path)  # which says what the file should hold
        for name, value in changes.items():
            keys = setting_named(name).keys
            vet(keys, value)
            expected = self._change(expected, keys, value)
        self.config: Config = as_config(expected, path)
        if self.config.tools.override:
            from dshw.harness.tool_table import ToolTable  # noqa: PLC0415 (loads every feature's tools)

            ToolTable(self.config)  # a running harness would refuse the whole file if two tools shared a name

    @property
    def differs(self) -> bool:
        return self._after != self._before

    def save(self) -> None:
        """Write the file in one step, keeping its permissions and any link that leads to it."""
        if not self.differs:
            return
        if _read(self._path) != self._before:
            raise DshwError("config_changed", "{path} has changed meanwhile. Try again.", path=str(self._path))
        target = self._path.resolve()
        try:
            target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600
            if not mode & stat.S_IWUSR:  # a rename would get round that
                raise DshwError("unwritable_file", "{path} is read-only.", path=str(self._path))
            write_whole(target, [self._after], overwrite=True)
            target.chmod(mode)
        except OSError as error:
            raise unwritable(self._path, error) from error

    def _change(self, data: Any, keys: Keys, value: Any) -> Any:
        """Make one change to the text, and return the data that it then holds."""
        if repr(value_at(data, keys)) == repr(value):  # to ==, 1 is True
            return data
        _check_places(data, keys)
        if value is None and len(value_at(data, keys[:-1])) == 1 and len(keys) > 1:
            # An empty section goes too. An empty entry of a list stays, since it stands for its defaults.
            return self._change(data, keys[:-1], {} if isinstance(keys[-2], int) else None)
        expected = with_value(data, keys, value)
        encoding = yaml.reader.Reader(self._after).encoding or "utf-8"
        self._after = edited(self._after.decode(encoding), keys, value).encode(encoding)
        try:
            is_as_meant = (parse_settings(self._after, self._path) or {}) == expected
        except DshwError:
            is_as_meant = False
        if not is_as_meant:
            as_config(expected, self._path)  # a wrong value is the likelier cause
            said = "{key} cannot be changed by itself, as where YAML anchors share it. Use dshw config edit."
            raise DshwError("bad_config", said, key=name_of(keys))
        return expected


def _read(path: Path) -> bytes:
    return read_start(path, CONFIG_BYTES) if os.path.exists(path) else b""  # noqa: PTH110 (it never raises)


def _check_places(data: Any, keys: Keys) -> None:
    """Raise for a place in a list that is neither taken nor the next one."""
    for depth, key in enumerate(keys):
        items = value_at(data, keys[:depth])
        count = len(items) if isinstance(items, list) else 0
        if isinstance(key, int) and key > count:
            said = "There is no {key}. Places count from 0, and the next free one is {count}."
            raise DshwError("bad_config", said, key=name_of(keys[: depth + 1]), count=count)
