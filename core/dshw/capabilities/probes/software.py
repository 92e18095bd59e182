"""Installed applications. Collecting a system's records is kept apart from parsing them."""

import os
import plistlib
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from xml.parsers.expat import ExpatError

from dshw.base.paths import expand_user
from dshw.capabilities.entry import Capability
from dshw.capabilities.probes import descriptions, foreign, probe
from dshw.capabilities.probes.foreign import text
from dshw.capabilities.probes.probe import Source

_UNINSTALL = r"Software\Microsoft\Windows\CurrentVersion\Uninstall"
_UPDATE = re.compile(r"\bKB\d{6,}|^(?:Security )?Update for|Redistributable", re.I)


def sources() -> Iterator[Source]:
    if sys.platform == "win32":
        installed = list(_uninstall_keys())
        yield Source("registry", str(probe.digest(installed)), lambda: parse_uninstall_keys(installed))
        return
    for path in _records():
        yield Source(str(path), probe.stamp(path), partial(_read, path))


def parse_desktop_file(content: str, source: str) -> Iterator[Capability]:
    group = content.partition("[Desktop Entry]")[2].partition("\n[")[0]
    fields = dict(re.findall(r"(?m)^([\w\[\]-]+) *= *(.*)", group))
    if text(fields, "Name") and "true" not in (text(fields, "NoDisplay"), text(fields, "Hidden")):
        about = (text(fields, key) for key in ("Name[zh_CN]", "GenericName", "Comment", "Comment[zh_CN]"))
        yield Capability(
            type="software",
            name=text(fields, "Name"),
            description=". ".join(filter(None, about)),
            source=source,
            call=f"gtk-launch {Path(source).stem}",
            triggers=descriptions.triggers_in("", *text(fields, "Keywords").split(";")),
        )


def parse_info_plist(content: bytes, source: str) -> Iterator[Capability]:
    info = {}
    with suppress(ValueError, ExpatError):  # the folder's name still says what it is
        info = foreign.mapping(plistlib.loads(content))
    name = Path(source).stem
    category = text(info, "LSApplicationCategoryType").removeprefix("public.app-category.")
    about = [each for each in (text(info, "CFBundleDisplayName", "CFBundleName"), category) if each not in (name, "")]
    yield Capability(
        type="software",
        name=name,
        description=". ".join(about),
        source=source,
        call=f'open -a "{name}"',
        version=text(info, "CFBundleShortVersionString"),
    )


def parse_uninstall_keys(keys: list[Mapping[str, object]]) -> Iterator[Capability]:
    for key in map(dict, keys):
        name = text(key, "DisplayName")
        if name and not (key.get("SystemComponent") or key.get("ParentKeyName") or _UPDATE.search(name)):
            yield Capability(
                type="software",
                name=name,
                description=". ".join(filter(None, (text(key, "Comments"), text(key, "Publisher")))),
                source=text(key, "InstallLocation"),
                version=text(key, "DisplayVersion"),
            )


def _records() -> Iterator[Path]:
    if sys.platform == "darwin":
        for folder in ("~/Applications", "/Applications", "/System/Applications"):
            for pattern in ("*.app/Contents/Info.plist", "*/*.app/Contents/Info.plist"):
                yield from sorted(expand_user(folder).glob(pattern))
        return
    own = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    shared = os.environ.get("XDG_DATA_DIRS") or "/usr/local/share:/usr/share:/var/lib/flatpak/exports/share"
    for folder in dict.fromkeys([own, *shared.split(":")]):
        yield from filter(Path.is_file, sorted(expand_user(folder).glob("applications/*.desktop")))


def _read(path: Path) -> Iterator[Capability]:
    if path.suffix == ".plist":
        return parse_info_plist(path.read_bytes(), str(path.parents[1]))
    return parse_desktop_file(path.read_text("utf-8", "replace"), str(path))


if sys.platform == "win32":
    import winreg

    def _uninstall_keys() -> Iterator[Mapping[str, object]]:
        machine, user = winreg.HKEY_LOCAL_MACHINE, winreg.HKEY_CURRENT_USER
        for hive, view in ((machine, winreg.KEY_WOW64_64KEY), (machine, winreg.KEY_WOW64_32KEY), (user, 0)):
            access = winreg.KEY_READ | view
            with suppress(FileNotFoundError), winreg.OpenKey(hive, _UNINSTALL, 0, access) as parent:
                for number in range(winreg.QueryInfoKey(parent)[0]):
                    with suppress(OSError), winreg.OpenKey(parent, winreg.EnumKey(parent, number), 0, access) as key:
                        yield dict(winreg.EnumValue(key, at)[:2] for at in range(winreg.QueryInfoKey(key)[1]))
