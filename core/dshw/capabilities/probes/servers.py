"""MCP servers, from Cordis rows and from the connector plugin's file.

Of a connection only its names are kept. Its `env`, `headers`, `args`, `command` and `url` may all hold secrets.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from dshw.base.errors import DshwError, Problem, problem
from dshw.base.limits import MIB
from dshw.capabilities.entry import Capability, ServerTool
from dshw.capabilities.probes import descriptions, foreign, probe
from dshw.capabilities.probes.foreign import mapping, records, strings, text
from dshw.capabilities.probes.probe import ProbeResult, Source
from dshw.capabilities.probes.rows import Placed, read_rows, row_files
from dshw.redaction import Redactor

_CLIENT = "@deepseek-ai/dsh-mcp-client"
_CONNECTOR_BYTES = 64 * MIB  # it holds the whole marketplace
_SHORTEST_SECRET = 6


def connector_file(home: Path) -> Path:
    return home / "storages" / "mcp_connector.json"


def sources(home: Path) -> Iterator[Source]:
    files = row_files(home)
    stamp = f"{probe.digest(files)} {probe.stamp(*files)}"  # a later file can change an earlier one's rows
    composed = cache(partial(read_rows, home, files))
    yield from (Source(str(path), stamp, partial(_from_rows, path, composed)) for path in files)
    if (path := connector_file(home)).exists():
        yield Source(str(path), probe.stamp(path), partial(_from_connector, path))


def marketplace(home: Path) -> list[Capability]:
    """Return the connectors that are on offer and not connected."""
    tables = mapping(foreign.read_json(connector_file(home), _CONNECTOR_BYTES), "tables")
    connected = {text(connection, "connectorId") for connection in records(tables.get("connections"))}
    return [
        Capability(
            type="mcp", name=name, description=text(offer, "summary"), triggers=tuple(strings(offer.get("tags")))
        )
        for id, offer in _offers(tables).items()
        if id not in connected and (name := text(offer, "name", "id"))
    ]


def _from_rows(path: Path, composed: Callable[[], tuple[list[Placed], dict[Path, DshwError]]]) -> Iterator[ProbeResult]:
    rows, faults = composed()
    if path in faults:
        raise faults[path]
    for row, source in rows:
        if source == path and row.get("name") == _CLIENT:
            config = mapping(row, "config")
            name = text(config, "serverName") or text(row, "id") or "mcp"
            yield Capability(
                type="mcp",
                name=name,
                source=str(source),
                key=text(row, "id"),
                call=_tool_name(name),
                warnings=_switched_off(row.get("disabled") is True),
                digest=probe.digest(config),
            )


def _from_connector(path: Path) -> Iterator[ProbeResult]:
    tables = mapping(foreign.read_json(path, _CONNECTOR_BYTES), "tables")
    offers = _offers(tables)
    for key in mapping(tables, "connections"):
        connection = mapping(tables, "connections", key)
        offer = offers.get(text(connection, "connectorId"), {})
        server = text(connection, "serverName", "name") or key
        redact = Redactor(known=_secrets(connection)).text  # a server may repeat how it was started
        description = redact(text(offer, "summary") or text(connection, "description"))
        tools = records(mapping(tables, "tool_catalog", key).get("tools"))
        yield Capability(
            type="mcp",
            name=text(connection, "name") or server,
            description=description,
            source=str(path),
            key=key,
            call=_tool_name(server),
            triggers=descriptions.triggers_in(description, *strings(offer.get("tags"))),
            parts=tuple(
                ServerTool(name, redact(text(tool, "description", "title")), _tool_name(server, name))
                for tool in tools
                if (name := text(tool, "name"))
            ),
            warnings=(*descriptions.deprecation(description), *_switched_off(connection.get("enabled") is False)),
            digest=probe.digest(connection),
        )


def _offers(tables: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return {text(offer, "id"): offer for offer in records(mapping(tables, "catalog", "remote").get("connectors"))}


def _secrets(connection: dict[str, Any]) -> list[str]:
    """Return the values of a connection that may be secret. Plain words among `args` name packages and options."""
    values = strings([*mapping(connection, "env").values(), *mapping(connection, "headers").values()])
    values += [value for _, value in parse_qsl(text(connection, "url").partition("?")[2])]
    values += [word for value in values if value.startswith(("Bearer ", "Basic ")) for word in value.split()[1:]]
    for before, argument in pairwise(["", *strings(connection.get("args"))]):
        values += re.findall(r"(?<==)[^&\s]+|(?<=:)[^:/@\s]+(?=@)", argument)
        if re.fullmatch(r"--[\w-]+", before) or not re.fullmatch(r"[a-z@/-]+", argument):
            values.append(argument)
    return [value for value in values if len(value) >= _SHORTEST_SECRET]


def _tool_name(server: str, tool: str = "") -> str:
    return f"mcp__{server}__{tool}"


def _switched_off(off: bool) -> tuple[Problem, ...]:
    return (problem("switched_off", "It is switched off, and the user must switch it on."),) if off else ()
