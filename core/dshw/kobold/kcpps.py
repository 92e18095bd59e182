"""KoboldCpp's settings file, and the corrected copy that a server is launched from.

Flags do not reliably beat the file, and no flag stops it from opening a browser.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from dshw.base import jsontext
from dshw.base.errors import DshwError, Problem, problem
from dshw.base.files import read_text
from dshw.base.limits import CONFIG_BYTES
from dshw.base.paths import config_dir, expand_user
from dshw.llm.endpoint import Endpoint
from dshw.settings import Kobold

Kcpps = dict[str, Any]

_ROUTER = "{key} is turned off: its router would accept connections from the network."
_HORDE = "{key} is turned off: strangers' prompts would run on this machine."
_TURNED_OFF = {
    "routermode": problem("risky_key", _ROUTER, key="routermode"),
    "autoswapmode": problem("risky_key", _ROUTER, key="autoswapmode"),
    "rpcmode": problem("risky_key", "rpcmode is turned off: it would offer this machine's devices to the network."),
    "hordekey": problem("risky_key", _HORDE, key="hordekey"),
    "hordeconfig": problem("risky_key", _HORDE, key="hordeconfig"),
    "remotetunnel": problem("risky_key", "remotetunnel is turned off: it would give the server a public address."),
    "singleinstance": problem("risky_key", "singleinstance is turned off: it would ask another server to quit."),
    "onready": problem("risky_key", "onready is turned off: it would run a shell command."),
    "benchmark": problem("risky_key", "benchmark is turned off: no server would start."),
    "prompt": problem("risky_key", "prompt is turned off: no server would start."),
    "cli": problem("risky_key", "cli is turned off: no server would start."),
}
_LEFT_ON = {
    "mcpfile": problem("risky_key", "mcpfile is set: the server will start the programs that it lists."),
    "rpcmode": problem("risky_key", "rpcmode is set: the server will share work over the network."),
}
_OPEN_AFTER_A_SWAP = ("rpcmode", "hordekey", "hordeconfig")  # KoboldCpp takes the others only at its start


def located(written: str) -> Path:
    """Resolve a path from `config.yaml`. A relative one starts at that file's folder, never at a workspace."""
    return config_dir() / expand_user(written)


def read(path: Path) -> Kcpps:
    try:
        values = jsontext.loads(read_text(path, CONFIG_BYTES))
    except DshwError as error:
        raise DshwError("bad_kcpps", error.problem.template, **error.problem.params) from error
    except ValueError as error:
        raise DshwError(
            "bad_kcpps", "{path} is not JSON: {why}. Save it again from KoboldCpp.", path=str(path), why=str(error)
        ) from error
    if not isinstance(values, dict):
        raise DshwError("bad_kcpps", "{path} does not hold KoboldCpp's settings.", path=str(path))
    return values


def configured(settings: Kobold) -> Kcpps:
    """Read the user's `.kcpps`, with any model and projector from `config.yaml` in place of its own."""
    if settings.kcpps_path and settings.kcpps_path.lower().endswith(".gguf"):
        raise DshwError("bad_kcpps", "kobold.kcpps_path names a model file. Give it as kobold.model_path.")
    values = read(located(settings.kcpps_path)) if settings.kcpps_path else {}
    if settings.model_path:
        values |= {"model": [], "model_param": str(located(settings.model_path))}
    if settings.mmproj_path:
        values["mmproj"] = str(located(settings.mmproj_path))
    return values


def secret(settings: Kobold, key: str) -> str | None:
    """Return a password from the user's `.kcpps`, or None if it has none or cannot be read."""
    with suppress(DshwError):
        return str(configured(settings).get(key) or "") or None
    return None


def model_file(values: Kcpps) -> str:
    named = values.get("model_param") or values.get("model") or ""
    return str(named[0] if isinstance(named, list) else named)


def require_model(values: Kcpps) -> None:
    if not model_file(values):
        raise DshwError(
            "no_model", "No model is named. Set kobold.model_path, or kobold.kcpps_path to a file with one."
        )


def corrected(values: Kcpps, endpoint: Endpoint, host: str, port: int, admin_password: str | None = None) -> Kcpps:
    """Return the settings to launch with: our address, no windows, and the risky keys turned off."""
    require_model(values)  # KoboldCpp would open its launcher window and wait there
    if model_file(values).lower().partition("?")[0].endswith((".kcpps", ".kcppt")):  # it would be read uncorrected
        wording = "{path} is named as the model, but holds settings. Give it as kobold.kcpps_path."
        raise DshwError("bad_kcpps", wording, path=model_file(values))
    dropped = {*_turned_off(values), *(["ssl"] if endpoint.url.scheme == "http" else [])}
    copy = {key: value for key, value in values.items() if key not in dropped}
    copy |= {"host": host, "port": port, "port_param": port, "launch": False, "showgui": False, "skiplauncher": True}
    passwords = {"password": endpoint.key or copy.get("password"), "adminpassword": admin_password}
    return copy | {key: _as_read_from_a_header(str(password)) for key, password in passwords.items() if password}


def _as_read_from_a_header(password: str) -> str:
    """KoboldCpp reads the UTF-8 of a header as Latin-1, and strips it, before it compares the two."""
    return password.encode(errors="replace").decode("latin-1").strip()


def limits_answers(values: Kcpps) -> bool:
    """Whether these settings can end an answer before the `max_tokens` of its request."""
    return bool(values.get("genlimit")) or "max_" in str(values.get("gendefaults"))


def opened_by_a_swap(values: Kcpps) -> list[str]:
    """Return the keys that would let other machines in if a running server were swapped to these settings."""
    return [key for key in _turned_off(values) if key in _OPEN_AFTER_A_SWAP and _is_set(values, key)]


def _turned_off(values: Kcpps) -> list[str]:
    """Return the keys to drop. `rpcmode: connect` stays, since it uses other machines and does not serve them."""
    return [key for key in _TURNED_OFF if (key, values.get(key)) != ("rpcmode", "connect")]


def _is_set(values: Kcpps, key: str) -> bool:
    return bool(values.get(key)) and values[key] != "disabled"


def warnings(values: Kcpps) -> Iterator[Problem]:
    for key, warning in (_LEFT_ON | {key: _TURNED_OFF[key] for key in _turned_off(values)}).items():
        if _is_set(values, key):
            yield warning
    if values.get("host") not in (None, "", "127.0.0.1", "localhost", "::1"):
        yield problem("risky_key", "host {host} is ignored: only this machine can connect.", host=str(values["host"]))
    for key, value in values.items():
        named = value if isinstance(value, list) else [value]
        if any(isinstance(item, str) and item.startswith(("http://", "https://")) for item in named):
            yield problem("risky_key", "{key} is a URL: the server will download it.", key=key)
