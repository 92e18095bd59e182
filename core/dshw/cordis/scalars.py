"""Changes single values of a patch as text, so that comments, `!!js` and the way each value is written all stay."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from dshw.cordis.patch import JS_TAG

_WORDS = ("tag:yaml.org,2002:bool", "tag:yaml.org,2002:null")
_COMMENT = re.compile(r"#.*")


class Scalar(NamedTuple):
    text: str
    keys: tuple[str, ...]  # of the mappings around it, outermost first
    before: str  # in a list, the item before it
    line: int
    is_js: bool


def rewritten(text: str, change: Callable[[Scalar], str], comment: Callable[[str], str] = str) -> str:
    """Return valid YAML `text` with each value put through `change`, and each comment through `comment`."""
    changed = {}
    for node, scalar in _scalars(yaml.compose(text, yaml.SafeLoader), (), ""):
        if (value := change(scalar)) != scalar.text:
            changed[node.end_mark.index] = value
    pieces, done = [], 0
    for token in yaml.scan(text, yaml.SafeLoader):  # a token, unlike its node, leaves out the tag and the anchor
        if isinstance(token, yaml.ScalarToken):
            start, end = token.start_mark.index, token.end_mark.index
            written = text[start:end]
            if end in changed:
                written = json.dumps(changed[end], ensure_ascii=False) + written[len(written.rstrip()) :]
            pieces += [_COMMENT.sub(lambda found: comment(found[0]), text[done:start]), written]
            done = end
    return "".join(pieces) + _COMMENT.sub(lambda found: comment(found[0]), text[done:])


def scalars(text: str) -> list[Scalar]:
    return [scalar for _, scalar in _scalars(yaml.compose(text, yaml.SafeLoader), (), "")]


def is_module_path(scalar: Scalar) -> bool:
    """Whether this is the name of a row, and a path. A relative one is resolved against the patch's folder."""
    is_a_name = scalar.keys[:1] == ("insert",) and set(scalar.keys[1:-1]) <= {"config"} and scalar.keys[-1] == "name"
    return is_a_name and not scalar.is_js and (scalar.text.startswith(("./", "../")) or Path(scalar.text).is_absolute())


def _scalars(node: yaml.Node | None, keys: tuple[str, ...], before: str) -> Iterator[tuple[yaml.Node, Scalar]]:
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield from _scalars(value, (*keys, str(key.value)), "")
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _scalars(item, keys, before)
            before = item.value if isinstance(item, yaml.ScalarNode) else ""
    elif node and node.tag not in _WORDS:
        yield node, Scalar(node.value, keys, before, node.start_mark.line + 1, node.tag == JS_TAG)
