"""Refuses values that would be valid in `config.yaml` but must not be written there: secrets, and bad addresses."""

import os
from collections.abc import Iterator
from typing import Any

from dshw.base.errors import DshwError
from dshw.llm.endpoint import Endpoint
from dshw.redaction import Redactor
from dshw.redaction.values import looks_like_a_key
from dshw.settings import Config
from dshw.setup.names import name_of
from dshw.setup.yaml_edit import Keys


def vet(keys: Keys, value: Any) -> None:
    """Raise if `value` may not be written at `keys`. The error never repeats a secret."""
    redactor = Redactor.from_config(Config())  # the user's own patterns are not about keys, and may match themselves
    for place, text in _texts(keys, value):
        name = str(place[-1])
        if name.endswith("_env"):
            if not _names_a_variable(name, text) or redactor.text(text) != text:
                said = "{key} takes the name of a variable, such as MY_API_KEY, and never the secret itself."
                raise DshwError("secret_in_config", said, key=name_of(place))
        elif redactor.value(text, name if "extra" in place else "") != text or (
            name == "base_url" and Endpoint(text).url.userinfo
        ):
            raise secret_error(place)


def holds_a_secret(text: str) -> bool:
    return Redactor.from_config(Config()).text(text) != text


def _names_a_variable(setting: str, text: str) -> bool:
    if text in os.environ:
        return True
    # A password may be any word, so only capitals set a variable's name apart from one.
    return text.isidentifier() and not looks_like_a_key(text) and (text.isupper() or "password" not in setting)


def _texts(keys: Keys, value: Any) -> Iterator[tuple[Keys, str]]:
    if isinstance(value, str):
        yield keys, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts((*keys, key), item)
        if keys[-1:] == ("command",):  # in `[curl, -u, me:word]`, no item is a secret by itself
            yield keys, " ".join(map(str, value))


def secret_error(keys: Keys) -> DshwError:
    said = "{key} would hold a secret, which dshw never stores. Put it in an environment variable, and name that."
    return DshwError("secret_in_config", said, key=name_of(keys))
