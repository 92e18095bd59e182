"""Skills in every root that the harness reads, and those nested in them, which it does not."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from dshw.base.errors import Problem, problem, unreadable
from dshw.capabilities.entry import Capability
from dshw.capabilities.places import ScanPlaces
from dshw.capabilities.probes import descriptions, foreign, probe
from dshw.capabilities.probes.probe import ProbeResult, Source
from dshw.capabilities.probes.rows import read_rows, row_files
from dshw.capabilities.skill_file import SkillFile, read_skill
from dshw.cordis.patch import Js

_PROVIDER, _PROVIDER_ID = "@deepseek-ai/dsh-skill-filesystem", "skill-filesystem"
_IN_HOME = re.compile(r"""\s*dshHomePath\(((?:\s*(?:'[^'\\]*'|"[^"\\]*"),?)*)\s*\)\s*""")
_DEEPEST = 5
_NEVER_SKILLS = ("node_modules", "__pycache__", "venv")
_HOME_RANK = 400


class Root(NamedTuple):
    path: Path
    rank: int


def project_sources(places: ScanPlaces) -> Iterator[Source]:
    if places.project:
        roots = [Root(places.project / ".dsh" / "skills", 100), Root(places.project / ".agents" / "skills", 200)]
        shared = {root.path for root in _user_roots(places)}  # when the project is the user's own folder
        for root in roots:
            if root.path not in shared:
                yield from _Walk(root).sources()


def home_sources(places: ScanPlaces) -> Iterator[Source]:
    roots: dict[Path, Root] = {}
    for found in (*_custom_roots(places), *_user_roots(places)):
        if isinstance(found, Root):
            roots.setdefault(found.path, found)
        else:
            yield _noting(found)
    for root in roots.values():
        yield from _Walk(root).sources()


def _user_roots(places: ScanPlaces) -> list[Root]:
    folders = {
        _HOME_RANK: places.home / "skills",
        500: places.agents_home and places.agents_home / "skills",
        600: places.bundled_skills,
    }
    return [Root(folder, rank) for rank, folder in folders.items() if folder]


def _custom_roots(places: ScanPlaces) -> Iterator[Root | Problem]:
    rows, _ = read_rows(places.home, row_files(places.home))  # the servers' probe reports any fault
    for row, source in rows:
        folders = foreign.mapping(row, "config").get("customSkillDirs")
        if row.get("name", row.get("id")) not in (_PROVIDER, _PROVIDER_ID) or row.get("disabled") is True:
            continue
        for folder in folders if isinstance(folders, list) else ():
            if isinstance(folder, str):
                yield Root((places.project or places.home) / folder, 300)
            elif isinstance(folder, Js) and (call := _IN_HOME.fullmatch(folder.source)):
                yield Root(places.home.joinpath(*(part[1:-1] for part in re.findall("'.*?'|\".*?\"", call[1]))), 300)
            else:
                template = "{path} computes a skill folder in JavaScript, so it is left out."
                yield problem("computed_root", template, path=str(source))


class _Walk:
    """Finds the skill files under one root. Paths are plain strings for speed, since every rescan handles them all."""

    def __init__(self, root: Root) -> None:
        self._root = root

    def sources(self) -> Iterator[Source]:
        return self._within(str(self._root.path), parent="", above=(os.path.realpath(self._root.path),))

    def _within(self, folder: str, parent: str, above: tuple[str, ...]) -> Iterator[Source]:
        """Yield the skills in a folder. `above` has the real paths of the folder and of those on the way to it."""
        try:
            with os.scandir(folder) as listing:
                children = sorted(listing, key=lambda child: child.name)
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            yield _noting(_unreadable(folder, error))
            return
        is_root = len(above) == 1
        for child in children:
            if child.name.endswith(".md") if is_root else child.name == "SKILL.md":
                read = partial(_read, child.path, self._root.rank, parent, nested=len(above) > 2)
                yield Source(child.path, f"{probe.stamp(child.path)} {self._root.rank} {parent}", read)
                parent = parent if is_root else child.path
        for child in children:
            if self._is_worth_entering(child.name, is_root) and len(above) <= _DEEPEST:
                yield from self._enter(child, parent, above)

    def _enter(self, child: os.DirEntry[str], parent: str, above: tuple[str, ...]) -> Iterator[Source]:
        try:
            if not child.is_dir():
                return
        except OSError as error:
            yield _noting(_unreadable(child.path, error))
            return
        real = os.path.realpath(child.path) if child.is_symlink() else f"{above[-1]}{os.sep}{child.name}"
        if child.is_symlink() and any(Path(folder).is_relative_to(real) for folder in above):
            yield _noting(problem("link_loop", "{path} is a link to a folder that it is in.", path=child.path))
        else:
            yield from self._within(child.path, parent, (*above, real))

    def _is_worth_entering(self, name: str, is_root: bool) -> bool:
        if is_root:
            return name not in (".git", "node_modules") and (name, self._root.rank) != (".system", _HOME_RANK)
        return not name.startswith(".") and name not in _NEVER_SKILLS


def _read(source: str, rank: int, parent: str, nested: bool) -> Iterator[ProbeResult]:
    skill = read_skill(path := Path(source))
    if skill.fault and not skill.fields:
        if path.name == "SKILL.md" or skill.fault.code != "no_front_matter":  # a root may have a README
            yield problem("not_a_skill", "The harness drops {path}. {why}", path=source, why=skill.fault)
        return
    name = skill.text("name") or (path.parent.name if path.name == "SKILL.md" else path.stem)
    description = " ".join(f"{skill.text('description')} {skill.text('whenToUse')}".split())
    real = os.path.realpath(path)
    yield Capability(
        type="skill",
        name=name,
        description=description,
        source=source,
        call=f"/{name}",
        version=str(foreign.mapping(skill.fields, "metadata").get("version") or "")[:40],
        triggers=descriptions.triggers_in(description),
        warnings=(*descriptions.deprecation(description), *_warnings(skill, nested)),
        parent=parent,
        rank=rank,
        real_source="" if real == source else real,
        digest=probe.digest((skill.fields, skill.body)),
    )


def _warnings(skill: SkillFile, nested: bool) -> Iterator[Problem]:
    if nested:
        yield problem("nested", "The harness does not load nested skills.")
    elif skill.fault:
        yield problem("dropped", "The harness drops it silently. {why}", why=skill.fault)
    if not skill.model_may_call:
        yield problem("restricted", "Restricted: the user must name it, and the model may not load it.")
    if not skill.user_may_call:
        yield problem("model_only", "Only the model may load it: it has no slash command.")


def _unreadable(path: str, error: OSError) -> Problem:
    return unreadable(path, error).problem


def _noting(fault: Problem) -> Source:
    return Source(fault.message, "", lambda: [fault])
