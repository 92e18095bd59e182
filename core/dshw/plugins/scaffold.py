"""`plugin new`: fills in a template, and tests the result in the real harness."""

import codecs
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dshw.base.errors import DshwError, UsageError
from dshw.base.files import read_start
from dshw.base.limits import CONFIG_BYTES, MIB
from dshw.base.paths import config_dir, expand_user
from dshw.launcher.temporary_home import private_folder
from dshw.plugins.findings import CheckFinding, CheckReport, advice, failure, has_no_errors, note
from dshw.plugins.folders import new_folder, refuse_existing
from dshw.plugins.package import Package
from dshw.plugins.replay_tests import REPLAYS
from dshw.plugins.smoke import smoke_test
from dshw.plugins.stock import FORMER_TOOLS, RESERVED_TOOL, STOCK_TOOLS
from dshw.settings.plugins import Plugins

_BUNDLED = Path(__file__).with_name("templates")
_COMMON = "common"  # what every template starts from
_NAME = re.compile(r"(?:dsh-)?([a-z][a-z0-9]*(?:-[a-z0-9]+)*)")
_LONGEST_NAME = 48  # leaves a template room to add to a tool's name, which may have 64
_PLACEHOLDER = re.compile(rb"\{\{(name|snake_name|package|template)\}\}")
_NOT_COPIED = (".git", "node_modules", "__pycache__")


class Scaffold(NamedTuple):
    """A plugin that is yet to be written."""

    target: Path
    template: Path
    files: dict[Path, bytes]

    @property
    def is_bundled(self) -> bool:
        """Whether the template is one of dshw's, so that all of its code is trusted."""
        return self.template.parent == _BUNDLED


def templates(settings: Plugins) -> dict[str, Path]:
    """Return the templates by name. A user's template replaces a bundled one of the same name."""
    roots = (
        _BUNDLED,
        config_dir() / "templates",
        *(config_dir() / expand_user(each) for each in settings.template_dirs),
    )
    found = (folder for root in roots for folder in sorted(root.glob("[!._]*")) if folder.is_dir())
    return {folder.name: folder for folder in found if folder != _BUNDLED / _COMMON}


def is_a_path(template: str) -> bool:
    return "/" in template or os.sep in template


def plan(name: str, template: str | Path, parent: Path, settings: Plugins) -> Scaffold:
    """Validate the request and plan the files, writing nothing. `template` is a name or a folder."""
    if not (found := _NAME.fullmatch(name)) or len(found[1]) > _LONGEST_NAME:
        raise UsageError(
            "bad_name",
            "{name!r} is not a kebab-case name of at most {most} characters, such as word-count.",
            name=name[:80],
            most=_LONGEST_NAME,
        )
    known = templates(settings)
    source = template if isinstance(template, Path) else known.get(template)
    if source is None or not source.is_dir():
        said = "There is no template {name!r}. Choose from: {choices}; or give a folder, as ./name."
        raise UsageError("no_template", said, name=str(template)[:200], choices=", ".join(known))
    words = {"name": found[1], "snake_name": found[1].replace("-", "_"), "package": f"dsh-{found[1]}"}
    if words["snake_name"] in STOCK_TOOLS | FORMER_TOOLS | {RESERVED_TOOL}:  # a template names its tool so
        words["snake_name"] = f"dsh_{words['snake_name']}"
    words["template"] = re.sub(r"[^\w.-]", "-", source.resolve().name)
    refuse_existing(target := parent.absolute() / words["package"])

    def filled(data: bytes) -> bytes:
        return _PLACEHOLDER.sub(lambda placeholder: words[placeholder[1].decode()].encode(), data)

    files = {
        Path(filled(bytes(path.relative_to(root))).decode(errors="replace")): filled(_contents(path))
        for root in (_BUNDLED / _COMMON, source)
        for path in _files_in(root)
    }
    return Scaffold(target, source, files)


def write(scaffold: Scaffold) -> None:
    with new_folder(scaffold.target) as draft:
        _fill(draft, scaffold.files)


async def prove(scaffold: Scaffold, settings: Plugins) -> CheckReport:
    """Smoke-test a private copy, which nobody can have changed since it was planned.

    If it passes, its sessions become the replay tests of the plugin, which must have been written.
    """
    try:
        with private_folder() as root:
            _fill(root / "plugin", scaffold.files)
            package, kept = Package(root / "plugin"), root / "kept"
            seen = await smoke_test(package, settings, kept) if has_no_errors(package.findings) else package.findings
            seen = [each for each in seen if each.problem.code != "kept"]
            if has_no_errors(seen) and not (package.folder / REPLAYS).exists():
                seen += _add_replay_tests(scaffold, sorted(kept.glob("*")))
    except DshwError as raised:
        if raised.code == "no_harness":
            return unproven(scaffold, str(raised))
        seen = [failure(raised)]
    return _report(scaffold, seen, "passed" if has_no_errors(seen) else "failed")


def _add_replay_tests(scaffold: Scaffold, recordings: list[Path]) -> list[CheckFinding]:
    folder = scaffold.target.parent.resolve() / scaffold.target.name / REPLAYS
    if not recordings or folder.resolve() != folder:  # a link that was put there meanwhile may lead anywhere
        return []
    with new_folder(folder) as draft:
        _fill(draft, {Path(each.name): each.read_bytes() for each in recordings})
    scaffold.files.update({Path(REPLAYS, each.name): each.read_bytes() for each in recordings})
    return [note("recorded", "Its sessions are recorded in {folder}, as replay tests.", folder=REPLAYS)]


def unproven(scaffold: Scaffold, why: str = "") -> CheckReport:
    said = "The smoke test did not run. {why}" if why else "The smoke test did not run."
    later = "Record its replay tests. In its folder, run: dshw plugin check . --load --keep {folder}"
    findings = [advice("smoke_skipped", said, why=why), note("no_replays", later, folder=REPLAYS)]
    return _report(scaffold, findings, "skipped")


def _report(scaffold: Scaffold, findings: list[CheckFinding], smoke: str) -> CheckReport:
    files = sorted(path.as_posix() for path in scaffold.files)
    return CheckReport(findings, {"path": str(scaffold.target), "files": files, "smoke": smoke})


def _fill(folder: Path, files: dict[Path, bytes]) -> None:
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def _files_in(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.glob("*")):
        if path.name in _NOT_COPIED:
            continue
        if path.is_symlink():
            raise DshwError("bad_template", "{path} is a link, and a template may hold none.", path=str(path))
        yield from _files_in(path) if path.is_dir() else [path]


def _contents(path: Path) -> bytes:
    if len(data := read_start(path, CONFIG_BYTES)) > CONFIG_BYTES:
        raise DshwError("too_large", "{path} is larger than {mib} MiB.", path=str(path), mib=CONFIG_BYTES // MIB)
    return data.removeprefix(codecs.BOM_UTF8)  # the harness cannot read a manifest that has one
