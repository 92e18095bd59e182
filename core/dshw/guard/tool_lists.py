"""Reads the lists of tools in the guard's settings as those in its rules are read, so that `Bash` means `bash`."""

from collections.abc import Iterator

from msgspec.structs import replace

from dshw.base.errors import Problem, problem
from dshw.guard.rules.lint import UNKNOWN_TOOL, tool_fault
from dshw.guard.rules.spellings import choices, respelt_tools
from dshw.settings.guard import Guard

_LISTS = {"safety": "tools", "shaper": "tools", "pruner": "keep", "loops": "exclude"}  # by feature


def respelt_settings(settings: Guard) -> Guard:
    sections = {
        feature: replace(getattr(settings, feature), **{key: respelt_tools(_written(settings, feature))})
        for feature, key in _LISTS.items()
    }
    return replace(settings, **sections)


def misspelt_tools(settings: Guard) -> Iterator[Problem]:
    """Yield a problem for each likely typo. A name unlike any of the harness's tools may be a plugin's."""
    for feature, key in _LISTS.items():
        for name in (name for entry in _written(settings, feature) for name in choices(entry)):
            if (why := tool_fault(name)) and why.code != UNKNOWN_TOOL:
                yield problem("inert_setting", "{key}: {why}", key=f"guard.{feature}.{key}", why=why)


def _written(settings: Guard, feature: str) -> tuple[str, ...]:
    return tuple(getattr(getattr(settings, feature), _LISTS[feature]))
