"""Turns a plugin's value into ours. None means that there is nothing to set, and `DshwError` that it has no match."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from dshw.base.errors import DshwError
from dshw.base.limits import MIB
from dshw.capabilities.probes.programs import known_programs
from dshw.cordis.patch import Js
from dshw.judge.judges import DEEPSEEK
from dshw.settings.guard import Safety

_DEEPSEEK = "deepseek-official"
_VARIABLE = re.compile(r"process\.env\.(\w+)")


def same(value: Any) -> Any:
    return value


def seconds(milliseconds: float) -> float:
    return _tidy(milliseconds / 1000)


def megabytes(size: float) -> float:
    return _tidy(size / MIB)


def renamed(names: dict[Any, Any]) -> Callable[[Any], Any]:
    return lambda value: names.get(value, value)


def file_path(path: str) -> str | None:
    """A relative path meant the folder that the harness was started in, and would mean another in our settings."""
    is_anchored = path.startswith("~") or PurePosixPath(path).is_absolute() or PureWindowsPath(path).is_absolute()
    if path and not is_anchored:
        raise DshwError("no_counterpart", "It is a relative path, and where it starts is not known.")
    return path or None


def program(path: str) -> str | None:
    return file_path(path) if "/" in path or "\\" in path else path or None


def criteria(preset: str | None, file: str | None) -> str | None:
    return file_path(file or "") if preset == "custom" else preset


def judges(
    provider: str | None, model: str | None, thinking: Any, max_tokens: Any, temperature: Any, others: Any
) -> list[dict[str, Any]]:
    main = {"provider": provider, "model": model, "reasoningEffort": thinking}
    return [_judge({"maxTokens": max_tokens, "temperature": temperature} | each) for each in (main, *(others or ()))]


def _judge(theirs: dict[str, Any]) -> dict[str, Any]:
    if (provider := theirs.get("provider") or _DEEPSEEK) != _DEEPSEEK:
        said = "dshw calls a judge itself, and needs the address of {provider}. Set the judge up by hand."
        raise DshwError("no_counterpart", said, provider=str(provider))
    ours = {
        "model": theirs.get("model") or DEEPSEEK.model,
        "effort": effort(theirs.get("reasoningEffort")),
        "max_tokens": theirs.get("maxTokens"),
        "temperature": theirs.get("temperature"),
    }
    return {name: value for name, value in ours.items() if value is not None}


def effort(theirs: Any) -> Any:
    return "none" if theirs in ("off", False) else theirs or None  # YAML 1.1 reads a bare `off` as false


def rewrite_level(mode: Any) -> Any:
    return None if mode in ("off", False) else mode


def is_rewriting(mode: Any) -> bool:
    return rewrite_level(mode) is not None


def rewrite_routes(mode: Any, provider: str | None, model: str | None, targets: Any) -> list[str] | None:
    routes = targets or [{"provider": provider or _DEEPSEEK, "model": model}]
    return [f"{each['provider']}/{each.get('model') or '*'}" for each in routes] if is_rewriting(mode) else None


def decision_model(key: Any, base_url: str | None, model: str | None) -> dict[str, Any]:
    """A key that was written out is left behind. Only the name of its variable is carried over."""
    variable = _VARIABLE.fullmatch(key.source.strip()) if isinstance(key, Js) else None
    server = base_url.rstrip("/").removesuffix("/v1/systemone") if base_url else None
    key_env = variable[1] if variable else "TYPESAFE_API_KEY"
    return {"via": "typesafe", "key_env": key_env} | {
        name: value for name, value in (("base_url", server), ("model", model)) if value
    }


def guarded_tools(theirs: Any) -> Any:
    """The plugin's list lacks the harness's own tools for writing files, so it is added to ours."""
    return list(dict.fromkeys([*Safety().tools, *theirs])) if isinstance(theirs, list) else theirs


def programs(names: Any) -> Any:
    """Leave out those that dshw knows, since naming one would take away its description."""
    if not isinstance(names, list):
        return names
    known = {command for program in known_programs() for command in program.commands}
    return {name: "" for name in names if name not in known} or None


def _tidy(number: float) -> float:
    return int(number) if number.is_integer() else float(f"{number:.6g}")
