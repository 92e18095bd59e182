"""Reads a plugin's manifest and patches as the harness does, and finds the modules that they load."""

import codecs
import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from dshw.base.errors import DshwError
from dshw.base.files import read_start, read_text
from dshw.base.jsonfile import read_json
from dshw.base.limits import CONFIG_BYTES
from dshw.cordis.patch import PlacedRow, placed_operations, rows_within
from dshw.cordis.profiles import MANIFEST_NAME, OWN_SCOPE, PACKAGE_NAME
from dshw.plugins.findings import CheckFinding, advice, error, failure
from dshw.plugins.folders import require_folder
from dshw.plugins.stock import PLAIN_ROWS

_VERSION = re.compile(r"\d+\.\d+\.\d+(?:[-+][\w.+-]+)?")
_CONDITIONS = ("node", "import", "default")  # of `exports`, as Node meets them for an import


class EntryModule(NamedTuple):
    """A module that a row loads."""

    path: Path
    row: PlacedRow


class Package:
    """A plugin's folder. Nothing outside it is read, whatever its files name or link to."""

    def __init__(self, folder: Path) -> None:
        self.folder = require_folder(folder)
        self.manifest: dict[str, Any] = {}
        self.patches: list[Path] = []
        self.entries: list[EntryModule] = []
        self._ids: set[str] = set()
        self.findings: list[CheckFinding] = []
        try:
            self.findings.extend(self._read())
        except DshwError as raised:
            self.findings.append(failure(raised))

    @property
    def name(self) -> str:
        return str(self.manifest.get("name", ""))

    def field(self, *keys: str) -> Any:
        value: Any = self.manifest
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def own(self, path: Path) -> Path:
        """Return `path` with links resolved, or raise if it leads outside the plugin."""
        real = Path(os.path.realpath(str(path).replace("\0", "")))
        if not real.is_relative_to(self.folder):
            raise DshwError(
                "outside_package",
                "{path} lies outside the plugin's folder, and would not be published.",
                path=str(path),
            )
        return real

    def place(self, path: Path, line: int | None = None) -> str:
        name = path.relative_to(self.folder).as_posix()
        return f"{name}:{line}" if line else name

    def is_published(self, path: Path) -> bool:
        """Whether the manifest's `files` includes the path. A doubtful pattern counts as a match."""
        patterns, name = self.field("files"), self.place(path)
        if not isinstance(patterns, list) or name == os.path.normpath(str(self.field("main"))):
            return True
        plain = (str(pattern).removeprefix("./").strip("/").replace("**/", "*") for pattern in patterns)
        return any("{" in each or fnmatchcase(name, each) or fnmatchcase(name, f"{each}/*") for each in plain)

    def _read(self) -> Iterator[CheckFinding]:
        path = self.own(self.folder / MANIFEST_NAME)
        if not path.exists():
            raise DshwError("no_manifest", "{path} has no package.json, so it is not a plugin.", path=str(self.folder))
        if not isinstance(manifest := read_json(path), dict):
            raise DshwError("bad_manifest", "{path} must hold a JSON object.", path=str(path))
        self.manifest = manifest
        yield from self._check_manifest(path)
        declared = self.field("dsh", "bundle", "patch")
        names = [declared] if isinstance(declared, str) else declared
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            said = "The harness skips a package unless dsh.bundle.patch names its patch file, or a list of them."
            yield error("no_bundle", said, at=MANIFEST_NAME)
            return
        for name in names:
            try:
                yield from self._read_patch(self.own(self.folder / name.lstrip("/")))
            except DshwError as raised:
                yield failure(raised)

    def _check_manifest(self, path: Path) -> Iterator[CheckFinding]:
        if read_start(path, 2).startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            said = "The harness cannot read a manifest with a byte order mark. Save it as plain UTF-8."
            yield error("manifest_bom", said, at=MANIFEST_NAME)
        if not isinstance(self.field("name"), str) or not PACKAGE_NAME.fullmatch(self.name):
            yield error("bad_name", "It needs a name that npm accepts, such as dsh-my-plugin.", at=MANIFEST_NAME)
        if not _VERSION.fullmatch(str(self.field("version"))):
            yield advice("no_version", "It needs a version such as 0.1.0 to be published.", at=MANIFEST_NAME)
        for section in ("dependencies", "optionalDependencies"):
            wanted = self.field(section)
            for name in wanted if isinstance(wanted, dict) else ():
                if name.startswith(OWN_SCOPE):
                    yield advice(
                        "harness_dependency",
                        "Depending on {name} installs a second copy of part of the harness. Reach it through ctx.",
                        at=MANIFEST_NAME,
                        name=name,
                    )

    def _read_patch(self, path: Path) -> Iterator[CheckFinding]:
        operations = placed_operations(read_text(path, CONFIG_BYTES), path)
        self.patches.append(path)
        if read_start(path, 2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise DshwError("bad_patch", "{path} is not UTF-8, which the harness needs.", path=str(path))
        if not operations:
            yield advice("empty_patch", "It has no rows, so the plugin does nothing.", at=self.place(path))
        for operation in operations:
            at = self.place(path, operation.line)
            if "insert" not in operation and not operation.get("id"):
                yield advice("ignored_row", "The harness ignores an entry with neither insert nor id.", at=at)
            elif "insert" not in operation and operation.get("name") == self.name:
                yield advice("ignored_row", "An entry with an id only changes a row. Put it under insert.", at=at)
            elif "insert" not in operation and "config" in operation:
                said = "This replaces the whole config of {id}. Nothing is merged."
                yield advice("config_replaced", said, at=at, id=str(operation["id"]))
            for row in rows_within(operation.get("insert") or []):
                yield from self._check_row(row, path)

    def _check_row(self, row: PlacedRow, patch: Path) -> Iterator[CheckFinding]:
        at, id, name = self.place(patch, row.line), str(row.get("id", "")), row.get("name")
        if not id:
            yield advice("no_row_id", "Without an id, users cannot configure this row or switch it off.", at=at)
        elif id in self._ids:
            yield error(
                "duplicate_row", "The id {id} is used twice, which stops some releases from starting.", at=at, id=id
            )
        elif id in PLAIN_ROWS:
            said = "The harness has a row {id} of its own, and may not start with another. Choose a different id."
            yield advice("stock_row", said, at=at, id=id)
        self._ids.add(id)
        if not isinstance(name, str) or not name:
            yield error("bad_row", "A row needs a name: the package or file to load.", at=at)
        elif name == self.name or name.startswith(("./", "../", f"{self.name}/")):
            target = patch.parent / name if name.startswith(".") else self._exported(f".{name[len(self.name) :]}")
            if target and os.path.isfile(path := self.own(target)):  # noqa: PTH113
                self.entries.append(EntryModule(path, row))
            else:
                yield error(
                    "no_entry", "{name} leads to no file. Check main and exports, or build it.", at=at, name=name
                )
        elif not name.startswith((OWN_SCOPE, "cordis:")) and not self.depends_on(name):
            said = "{name} is neither this package nor one of its dependencies."
            yield (advice if Path(name).is_absolute() or ":" in name else error)("no_entry", said, at=at, name=name)

    def depends_on(self, specifier: str) -> bool:
        package = found[0] if (found := PACKAGE_NAME.match(specifier)) else ""
        sections = ("dependencies", "optionalDependencies", "peerDependencies")
        return any(self.field(section, package) is not None for section in sections)

    def needs_installing(self, name: str) -> bool:
        """Whether `npm install` would add this package to node_modules. The harness lends its own to a peer."""
        if name.startswith(OWN_SCOPE):
            sections = ("dependencies", "optionalDependencies", "devDependencies")
            listed = [self.field(section, name) is not None for section in sections]
            wanted = any(listed) and self.field("peerDependencies", name) is None
        else:
            wanted = self.depends_on(name)
        return wanted and not self.has_installed(name)

    def has_installed(self, name: str) -> bool:
        """Whether the package is in node_modules, here or in a folder above, where Node looks too."""
        return any(os.path.isdir(each / "node_modules" / name) for each in (self.folder, *self.folder.parents))  # noqa: PTH112

    def _exported(self, subpath: str) -> Path | None:
        """Return the file that `.` or `./part` resolves to, by Node's rules."""
        target = self.field("exports")
        if target is None:
            main = str(self.field("main") or "index.js")
            guesses = (main, f"{main}.js", f"{main}/index.js", "index.js") if subpath == "." else (subpath,)
            return next((self.folder / each for each in guesses if os.path.isfile(self.folder / each)), None)  # noqa: PTH113
        subpaths = target if isinstance(target, dict) and any(key[:1] == "." for key in target) else {".": target}
        for pattern in sorted(subpaths, key=lambda pattern: (pattern != subpath, -len(pattern))):
            if found := re.fullmatch(re.escape(pattern).replace(r"\*", "(.+)", 1), subpath):
                file = _under_conditions(subpaths[pattern])
                return self.folder / file.replace("*", "".join(found.groups())) if file else None
        return None


def _under_conditions(target: object) -> str | None:
    if isinstance(target, dict):
        target = [inner for condition, inner in target.items() if condition in _CONDITIONS]
    if isinstance(target, list):
        return next(filter(None, map(_under_conditions, target)), None)
    return target if isinstance(target, str) else None
