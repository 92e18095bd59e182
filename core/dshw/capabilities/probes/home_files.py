"""Plugins, automations, memory and knowledge: what other plugins keep in the harness's home."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from dshw.base.errors import problem
from dshw.base.files import read_text
from dshw.base.limits import CONFIG_BYTES
from dshw.capabilities.entry import Capability
from dshw.capabilities.probes import descriptions, foreign, probe
from dshw.capabilities.probes.foreign import mapping, records, strings, text
from dshw.capabilities.probes.probe import ProbeResult, Source
from dshw.cordis.profiles import profile_folders

_LONGEST_PROMPT = 500
_MEMORY_ROW = re.compile(r"(?m)^ *\| *\[?`([^`|\n]+\.md)`[^|\n]*\|([^\n]*)")


def plugin_sources(home: Path) -> Iterator[Source]:
    for manifest in sorted(home.glob("plugins/*/package.json")):
        yield Source(str(manifest), probe.stamp(manifest), partial(_plugin, manifest))
    for folder in profile_folders(home).values():
        listing, modules = folder / "package.json", folder / "node_modules"
        manifests = [*modules.glob("*/package.json"), *modules.glob("@*/*/package.json")]
        yield Source(str(listing), str(probe.digest(probe.stamp(listing, *manifests))), partial(_listed, listing))


def automation_sources(home: Path) -> Iterator[Source]:
    if (path := home / "storages" / "dsh_automation.json").exists():
        yield Source(str(path), probe.stamp(path), partial(_automations, path))


def memory_sources(home: Path) -> Iterator[Source]:
    if (path := home / "memory" / "README.md").exists():
        files = sorted(path.parent.rglob("*.md"))
        yield Source(str(path), str(probe.digest((files, probe.stamp(*files)))), partial(_memories, path))


def knowledge_sources(home: Path) -> Iterator[Source]:
    for folder in filter(Path.exists, (home / "hindsight", home / "storages" / "hindsight")):
        yield Source(str(folder), "", partial(_knowledge, folder))


def _plugin(manifest: Path, *, listed: bool = False) -> Iterator[Capability]:
    package = foreign.read_json(manifest)
    if listed or mapping(package, "dsh", "bundle").get("patch"):
        description = text(package, "description")
        yield Capability(
            type="plugin",
            name=text(package, "name") or manifest.parent.name,
            description=description,
            source=str(manifest),
            version=text(package, "version"),
            triggers=descriptions.triggers_in(description, *strings(package.get("keywords"))),
            warnings=tuple(descriptions.deprecation(description)),
        )


def _listed(listing: Path) -> Iterator[ProbeResult]:
    profile = foreign.read_json(listing)
    bundles, dependencies = strings(mapping(profile, "dsh", "profile").get("bundles")), mapping(profile, "dependencies")
    missing = problem("not_installed", "Profile {name} lists it, but it is not there.", name=listing.parent.name)
    for name in dict.fromkeys([*bundles, *dependencies]):
        manifest = listing.parent / "node_modules" / name / "package.json"
        if manifest.exists():
            yield from _plugin(manifest, listed=name in bundles)
        elif name in dependencies or not name.startswith("@deepseek-ai/"):  # which are inside the harness
            yield Capability(type="plugin", name=name, source=str(listing), warnings=(missing,))


def _automations(path: Path) -> Iterator[Capability]:
    for definition in records(mapping(foreign.read_json(path), "tables").get("definitions")):
        yield Capability(
            type="automation",
            name=text(definition, "name", "id") or "?",
            description=text(definition, "prompt")[:_LONGEST_PROMPT],
            source=str(path),
            key=text(definition, "id"),
            digest=probe.digest((definition.get("prompt"), definition.get("updatedAt"))),
        )


def _memories(path: Path) -> Iterator[Capability]:
    missing = problem("file_missing", "The memory's index lists it, but it is gone.")
    for name, cells in _MEMORY_ROW.findall(read_text(path, CONFIG_BYTES)):
        file = path.parent / name
        yield Capability(
            type="memory",
            name=name,
            description=" ".join(cells.replace("|", " ").split()),
            source=str(file),
            warnings=() if file.exists() else (missing,),
            digest=probe.digest(probe.stamp(file)),
        )


def _knowledge(folder: Path) -> Iterator[Capability]:
    about = "A knowledge base of long-term memory: recalls facts and decisions from earlier conversations."
    yield Capability(type="knowledge", name="hindsight", description=about, source=str(folder))
