"""Reads and writes ThunderForge's `dshp` format. dshw quotes what ThunderForge leaves bare, to keep it valid YAML."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from dshw.base.errors import DshwError
from dshw.base.files import read_text
from dshw.base.jsonfile import shaped
from dshw.base.limits import CONFIG_BYTES
from dshw.base.yamlfile import Loader, parse_yaml
from dshw.cordis.patch import placed_operations
from dshw.cordis.profiles import NO_ROWS, PACKAGE_NAME, Profile

_INDENT = "  "
_PATCH = re.compile(r"(?m)^patch: *\|[-+\d]* *(?:\n|\Z)((?:(?:[ \t].*)?(?:\n|\Z))*)")
_BARE_AT = re.compile(r"(?m)(^ *(?:- )?|: +)(@[\w./@-]+)")  # which YAML reserves
_Package = Annotated[str, Meta(pattern=rf"(?a)\A{PACKAGE_NAME.pattern}\Z")]


class _AllText(Loader):
    """Reads every scalar as text, so that the version 1.10 does not become a number."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


class _Head(Struct, forbid_unknown_fields=True):
    dshp: Literal["1"]
    name: str
    bundles: Annotated[tuple[_Package, ...], Meta(min_length=1)]
    plugins: dict[_Package, str] | Literal[""] = {}
    patch: str = ""


def profile_text(profile: Profile) -> str:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    lines = [
        "# A profile of DeepSeek Harness. `dshw profile import` reads it.",
        "dshp: 1",
        f"name: {quoted(profile.name)}",
        "bundles:",
        *(f"{_INDENT}- {quoted(bundle)}" for bundle in profile.bundles),
        "plugins:" if profile.plugins else "plugins: {}",
        *(f"{_INDENT}{quoted(name)}: {quoted(version)}" for name, version in sorted(profile.plugins.items())),
        "patch: |2" if profile.patch.lstrip("\n").startswith(" ") else "patch: |",
        *(line and _INDENT + line for line in profile.patch.removesuffix("\n").split("\n")),
    ]
    return "\n".join(lines) + "\n"


def read_profile_file(path: Path) -> Profile:
    text, patch = read_text(path, CONFIG_BYTES), ""
    if block := _PATCH.search(text):  # cut out by hand, since its first line need not be its least indented
        patch = re.sub(rf"(?m)^{_INDENT}", "", block[1])
        text = text[: block.start()] + "\n" * block[0].count("\n") + text[block.end() :]
    written = parse_yaml(_BARE_AT.sub(r'\1"\2"', text).encode(errors="replace"), path, _AllText)
    if not isinstance(written, dict) or "dshp" not in written:
        raise DshwError("not_a_profile", "{path} is not an exported profile: it has no line `dshp: 1`.", path=str(path))
    head = shaped(written, _Head, path)
    patch = patch or head.patch
    if not re.search(r"(?m)^\s*[^#\s]", patch):  # the harness refuses to start on a patch with no list
        patch = f"{patch.strip()}\n{NO_ROWS}".lstrip()
    lines_above = text.count("\n", 0, block.start()) + 1 if block else 0
    placed_operations("\n" * lines_above + patch, path)
    return Profile(head.name, head.bundles, head.plugins or {}, patch)
