"""What the user has entered in a form, and the rules by which one answer bears on another."""

import os
from typing import Any

from dshw.base.errors import DshwError
from dshw.llm.endpoint import Endpoint
from dshw.settings import Config, JudgeModel
from dshw.settings.loading import as_config, config_path
from dshw.setup.draft import typed_change
from dshw.setup.names import setting_named
from dshw.setup.trials import key_variable
from dshw.setup.yaml_edit import with_value
from dshw_tui.setup.forms import ADDRESS, JUDGE_FORM, KEY, KEY_VARIABLE, MODEL, VIA, Field, Form

_ONLY_FOR_AN_API = (ADDRESS, MODEL, KEY_VARIABLE)
_OWN_KEY_VARIABLE = "JUDGE_API_KEY"
_DEFAULTS = Config()


class Answers:
    """`entered` has the values that differ from those of `config`, by name. None stands for the default."""

    def __init__(self, form: Form, config: Config) -> None:
        self._form, self.config = form, config
        self.entered: dict[str, Any] = {}

    @property
    def fields(self) -> list[Field]:
        hidden = () if self.value(VIA) == "api" else (*_ONLY_FOR_AN_API, KEY)
        return [field for field in self._form.fields if field.name not in hidden]

    @property
    def changes(self) -> dict[str, Any]:
        """What saving writes. The judge's form adds a judge even if every row has its default."""
        is_first_judge = self._form is JUDGE_FORM and not self.config.judge.models
        return ({VIA: "api"} if is_first_judge else {}) | self.entered

    @property
    def key_variable(self) -> str | None:
        try:
            return key_variable(JudgeModel(base_url=self.value(ADDRESS), key_env=self.value(KEY_VARIABLE)))
        except DshwError:  # a bad address in the file, which the trial names
            return None

    def value(self, name: str) -> Any:
        if name not in self.entered:
            return self._saved(name)
        return setting_named(name).value_in(_DEFAULTS) if self.entered[name] is None else self.entered[name]

    def type(self, name: str, typed: str) -> None:
        setting, value = typed_change(name, typed)
        as_config(with_value({}, setting.keys, value), config_path())  # its type and its range
        if name == ADDRESS and _server(value) != _server(self.value(name)):
            self._set(KEY_VARIABLE, None)  # one server's key must not go to another
        self._set(name, value)

    def choose_next(self, field: Field) -> None:
        choices = list(field.words or setting_named(field.name).choices)
        self._set(field.name, choice := choices[(choices.index(self.value(field.name)) + 1) % len(choices)])
        if field.name == VIA:
            for name in _ONLY_FOR_AN_API:
                self._set(name, self._saved(name) if choice == "api" else None)

    def lend_key(self, key: str) -> None:
        """Put a key into this process's environment, which is where every call looks for it."""
        if not (key.isascii() and key.isprintable()):
            raise DshwError("AUTH", "A key has only ASCII letters, digits and signs. Copy it again.")
        if not self.key_variable:
            self._set(KEY_VARIABLE, _OWN_KEY_VARIABLE)
        os.environ[self.key_variable or _OWN_KEY_VARIABLE] = key

    def _saved(self, name: str) -> Any:
        value = setting_named(name).value_in(self.config)
        return value or "api" if name == VIA else value

    def _set(self, name: str, value: Any) -> None:
        self.entered[name] = "api" if name == VIA and value is None else value
        if self.value(name) == self._saved(name):
            del self.entered[name]


def _server(address: str | None) -> str | None:
    try:
        return Endpoint(address).origin if address else None
    except DshwError:
        return address
