"""Collects the features' agent tools, describes them to the harness, and runs them."""

import logging
from dataclasses import replace
from typing import Any

import msgspec

from dshw.base.errors import DshwError, closest
from dshw.extension.tools import Arguments, Tool, ToolContext
from dshw.features import FEATURES
from dshw.redaction import Redactor
from dshw.secrets.context import for_session, serving
from dshw.settings import Config, ToolOverride
from dshw.settings.loading import config_path

log = logging.getLogger(__name__)


def declared_tools(config: Config) -> list[Tool[Any]]:
    """Return the tools that the settings switch on, before `tools.override` is applied."""
    return [tool for feature in FEATURES if feature.tools for tool in feature.tools(config)]


class ToolTable:
    """The tools that `config` switches on, under the names that it gives them."""

    def __init__(self, config: Config) -> None:
        self.tools: dict[str, Tool[Any]] = {}
        for tool in declared_tools(config):
            override = config.tools.override.get(tool.name, ToolOverride())
            name = override.name or tool.name
            if not override.enabled:
                continue
            if name in self.tools:
                raise DshwError(
                    "bad_config",
                    "{path}: tools.override: two tools are named {name}.",
                    path=str(config_path()),
                    name=name,
                )
            description = override.description or tool.description
            timeout_s = override.timeout_s or tool.timeout_s
            self.tools[name] = replace(tool, name=name, description=description, timeout_s=timeout_s)

    def describe(self) -> list[dict[str, Any]]:
        return [
            {
                "name": tool.name,
                "description": tool.description,
                "parameters": _schema(tool.arguments),
                "timeout_ms": round(tool.timeout_s * 1000),
                "read_only": tool.read_only,
                "guidance": tool.guidance.format(name=tool.name),
            }
            for tool in self.tools.values()
        ]

    async def run(self, name: str, arguments: object, call: ToolContext) -> Any:
        """Run a tool, and return its result as plain JSON values. Every failure is raised as a `DshwError`."""
        if name not in self.tools:
            raise DshwError("no_tool", "There is no tool {name!r}.", name=name)
        async with serving(call.home, call.session):
            # Mask only known secrets. The general rules would spoil code that the local model has written.
            known = for_session(Redactor.from_config(call.config)).known_only()
            try:
                return known.value(await self._run(self.tools[name], arguments, call))
            except DshwError as error:
                masked = error.problem.masked(known.text)
                raise DshwError(masked.code, masked.template, **masked.params) from error

    async def _run(self, tool: Tool[Any], arguments: object, call: ToolContext) -> Any:
        name = tool.name
        try:
            return msgspec.to_builtins(await tool.run(_validate(arguments, tool.arguments), call))
        except DshwError:
            raise
        except Exception as error:
            log.exception("The tool %s failed.", name)
            raise DshwError(
                "tool_crashed", "{name} failed with {kind}.", name=name, kind=type(error).__name__
            ) from error


def _validate(arguments: object, shape: type[Arguments]) -> Arguments:
    """Validate the arguments, which neither the harness nor MCP does.

    Models write null for "not given", and numbers as strings, so both are accepted.
    """
    if isinstance(arguments, dict):
        arguments = {name: value for name, value in arguments.items() if value is not None}
        for name in arguments:
            names = [field.encode_name for field in msgspec.structs.fields(shape)]
            if name not in names:
                choices = closest(name, names) or ", ".join(names)
                raise DshwError(
                    "bad_arguments", "Unknown argument {name!r}. Try: {choices}.", name=name[:80], choices=choices
                )
    try:
        return msgspec.convert({} if arguments is None else arguments, shape, strict=False)
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise DshwError("bad_arguments", "{why}", why=str(error)[:300]) from error


def _schema(shape: type[Arguments]) -> Any:
    """Return a JSON schema that every provider accepts: without references, and without null as an alternative."""
    schema = msgspec.json.schema(shape)
    definitions = schema.pop("$defs")

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        node = {key: value for key, value in node.items() if key != "title" and value is not None}
        if reference := node.pop("$ref", None):
            return plain(definitions[reference.rpartition("/")[2]] | {"description": None} | node)
        if len(real := [each for each in node.get("anyOf", ()) if each != {"type": "null"}]) == 1:
            return plain(real[0] | node | {"anyOf": None})
        if all(isinstance(choice, str) for choice in node.get("enum", [None])):
            node["type"] = "string"
        if isinstance(node.get("items"), dict):
            node["items"] = plain(node["items"])
        if "properties" in node:
            node["properties"] = {name: plain(inner) for name, inner in node["properties"].items()}
        return node

    return plain(schema)
