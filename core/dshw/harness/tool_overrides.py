"""Finds entries of `tools.override` that name no tool."""

from collections.abc import Iterator

from dshw.base.errors import Problem, closest, problem
from dshw.harness.tool_table import declared_tools
from dshw.settings import Config


def misspelt_overrides(config: Config) -> Iterator[Problem]:
    """Report likely typos. A name unlike any tool's is accepted, since its feature may be switched off."""
    names = [tool.name for tool in declared_tools(config)]
    for name in config.tools.override:
        if name not in names and (guess := closest(name, names, cutoff=0.75)):
            said = "tools.override: dshw has no tool {name!r}. Did you mean {guess!r}?"
            yield problem("inert_setting", said, name=name, guess=guess)
