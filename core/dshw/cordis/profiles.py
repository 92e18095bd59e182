"""The profiles of a harness home."""

import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from dshw.base.errors import DshwError, UsageError
from dshw.base.files import read_text
from dshw.base.jsonfile import read_json, shaped
from dshw.base.limits import CONFIG_BYTES
from dshw.cordis.patch import PATCH_NAME, placed_operations

MANIFEST_NAME = "package.json"
OWN_SCOPE = "@deepseek-ai/"  # of the harness's packages
BASE, WEB_APP = f"{OWN_SCOPE}dsh-base", f"{OWN_SCOPE}dsh-web-app"
# The bundles of the profiles that the harness creates at their first start.
STOCK = {
    "web": (BASE, WEB_APP),
    "headless": (BASE, f"{OWN_SCOPE}dsh-headless"),
    "sdk": (BASE, f"{OWN_SCOPE}dsh-sdk-app"),
    "sdk-minimal": (f"{OWN_SCOPE}dsh-sdk-minimal",),
    "acp": (BASE, f"{OWN_SCOPE}dsh-acp-app"),
}
PACKAGE_NAME = re.compile(r"(?:@[\w~-][\w.~-]*/)?[\w~-][\w.~-]*", re.ASCII)
NO_ROWS = "[]\n"
_PROFILE_NAME = re.compile(r"(?!node_modules$)\w[\w.-]{0,63}")
# As the harness writes it, so that `dsh plugin add` installs in the same way.
_PNPM_WORKSPACE = "packages:\n  - .\n\nnodeLinker: hoisted\nautoInstallPeers: false\n"


class Profile(Struct, frozen=True):
    name: str
    bundles: tuple[str, ...]
    plugins: dict[str, str] = {}  # its dependencies, with their versions
    patch: str = NO_ROWS


class _Bundles(Struct):
    bundles: tuple[str, ...] = ()


class _Dsh(Struct):
    profile: _Bundles | None = None


class _Manifest(Struct):
    dependencies: dict[str, str] = {}
    dsh: _Dsh | None = None


def profile_folders(home: Path) -> dict[str, Path]:
    return {manifest.parent.name: manifest.parent for manifest in sorted(home.glob(f"profiles/*/{MANIFEST_NAME}"))}


def profile_folder(home: Path, name: str) -> Path:
    folders = profile_folders(home)
    if name not in folders:
        raise DshwError(
            "no_profile",
            "{home} has no profile {name!r}; it has: {names}. The harness creates its own at their first start."
            if folders
            else "{home} has no profiles yet. The harness creates its own at their first start.",
            home=str(home),
            name=name,
            names=", ".join(folders),
        )
    return folders[name]


def read_profile(folder: Path) -> Profile:
    manifest = shaped(read_json(folder / MANIFEST_NAME), _Manifest, folder / MANIFEST_NAME)
    bundles = manifest.dsh.profile.bundles if manifest.dsh and manifest.dsh.profile else ()
    return Profile(folder.name, bundles, manifest.dependencies, loadable_patch(folder / PATCH_NAME))


def existing_or_stock(home: Path, name: str) -> Profile:
    """Read a profile. A stock profile exists even before the harness has made its folder."""
    is_unmade = name in STOCK and name not in profile_folders(home)
    return Profile(name, STOCK[name]) if is_unmade else read_profile(profile_folder(home, name))


def loadable_patch(path: Path) -> str:
    """Read a patch, and raise if the harness would refuse it. A missing file has no rows."""
    text = read_text(path, CONFIG_BYTES) if path.exists() else NO_ROWS
    placed_operations(text, path)
    return text


def new_profile_folder(home: Path, name: str) -> Path:
    if not _PROFILE_NAME.fullmatch(name):
        raise UsageError(
            "bad_name", "{name!r} cannot name a profile. Use letters, digits, dots and hyphens.", name=name[:80]
        )
    return home / "profiles" / name


def write_profile(folder: Path, profile: Profile, links: Mapping[str, Path]) -> None:
    """Write a profile into an empty `folder`. `links` are packages to install as links, as pnpm would."""
    manifest = {
        "name": f"dsh-profile-{profile.name}",
        "private": True,
        "dependencies": profile.plugins,
        "dsh": {"profile": {"bundles": profile.bundles}},
    }
    (folder / MANIFEST_NAME).write_bytes(f"{json.dumps(manifest, indent=2)}\n".encode())
    (folder / PATCH_NAME).write_bytes(profile.patch.encode())
    (folder / "pnpm-workspace.yaml").write_bytes(_PNPM_WORKSPACE.encode())
    for package, target in links.items():
        link_folder(folder / "node_modules" / package, target)


def link_folder(link: Path, target: Path) -> None:
    link.parent.mkdir(parents=True, exist_ok=True)
    if sys.platform == "win32":  # where a symbolic link needs a privilege
        from _winapi import CreateJunction  # noqa: PLC0415 (Windows only)

        CreateJunction(str(target), str(link))
    else:
        link.symlink_to(target, target_is_directory=True)
