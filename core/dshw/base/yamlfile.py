"""Reads a YAML file that a person wrote, within the limits."""

from pathlib import Path
from typing import Any

import yaml

from dshw.base.errors import DshwError
from dshw.base.files import read_start
from dshw.base.limits import CONFIG_BYTES, MIB, NESTING, YAML_NODES


class Loader(yaml.SafeLoader):
    """A safe loader that refuses a repeated key, which would silently drop the first value."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# YAML 1.1 reserves a bare `=`; to us it is the name of a key on the keyboard.
Loader.add_constructor("tag:yaml.org,2002:value", lambda _loader, _node: "=")
# Dates stay text, so that a bad one is reported with its key.
Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _loader, node: node.value)


def read_yaml(path: Path, loader: type[Loader] = Loader) -> Any:
    return parse_yaml(read_start(path, CONFIG_BYTES), path, loader)


def parse_yaml(data: bytes, path: Path, loader: type[Loader] = Loader) -> Any:
    """Parse the bytes of a YAML file. `path` is used only in errors."""
    if len(data) > CONFIG_BYTES:
        raise DshwError("too_large", "{path} is larger than {mib} MiB.", path=str(path), mib=CONFIG_BYTES // MIB)
    try:
        _check_size(data, path)
        return yaml.load(data, loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise DshwError(
            "bad_yaml", "{path}, line {line}: {why}", path=str(path), line=line, why=str(error.problem)
        ) from error
    except yaml.reader.ReaderError as error:
        if error.encoding == "unicode":
            said = "{path} holds a control character (at position {at})."
            raise DshwError("bad_yaml", said, path=str(path), at=error.position) from error
        raise DshwError(
            "bad_yaml", "{path} is not UTF-8 text (at position {at}).", path=str(path), at=error.position
        ) from error
    except ValueError as error:  # a tag that does not suit its value, such as `!!int x`
        raise DshwError("bad_yaml", "{path}: {why}", path=str(path), why=str(error)) from error


def _check_size(data: bytes, path: Path) -> None:
    """Count the nodes that aliases would expand to, before anything is built."""
    nodes = 0
    anchored: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    for event in yaml.parse(data, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, nodes))
            anchored[event.anchor] = YAML_NODES  # an alias to a collection from inside it never ends
            nodes += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = open_collections.pop()
            anchored[anchor] = nodes - before
        elif isinstance(event, yaml.AliasEvent):
            nodes += anchored.get(event.anchor, 1)
        elif isinstance(event, yaml.ScalarEvent):
            nodes += 1
        if len(open_collections) > NESTING:
            raise DshwError("too_deep", "{path} nests more than {levels} levels deep.", path=str(path), levels=NESTING)
        if nodes > YAML_NODES:
            raise DshwError(
                "too_large", "{path} expands to more than {nodes} values.", path=str(path), nodes=YAML_NODES
            )
