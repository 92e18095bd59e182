"""Copies a profile into a temporary home, where it behaves as in its own, so that its own is never written to."""

import os
import shutil
from pathlib import Path

from dshw.base.errors import DshwError
from dshw.cordis.patch import PATCH_NAME
from dshw.cordis.profiles import Profile, link_folder, write_profile
from dshw.cordis.scalars import Scalar, is_module_path, rewritten

# What the harness writes to, and its keys, without which nothing can be spent.
_NEVER_SHARED = ("sessions", "storages", "profiles", ".credentials.yaml")
_ALWAYS_SHARED = (".env", "skills", "settings.yaml")
_OLD_LINKS = ".dsh-module-fallback"  # which some releases keep in a profile, and make again


def copy_profile(temporary: Path, home: Path, profile: Profile, home_patch: str, *, sealed: bool = False) -> None:
    """Copy a profile, with what it needs of its home. If `sealed`, nothing links back there, and `.env` is left out."""
    real, copy = (root / "profiles" / profile.name for root in (home, temporary))
    try:
        if real.is_dir():
            _copy(real.resolve(), copy)
        else:
            copy.mkdir(parents=True)
            write_profile(copy, profile, {})
        for path in home.glob("*"):
            if path.name not in _NEVER_SHARED and (
                path.name in _ALWAYS_SHARED or path.name in home_patch + profile.patch
            ):
                if path.is_dir() and sealed:
                    shutil.copytree(path, temporary / path.name, ignore_dangling_symlinks=True)
                elif path.is_dir():
                    link_folder(temporary / path.name, path.resolve())
                elif path.is_file() and not (sealed and path.name == ".env"):
                    shutil.copyfile(path, temporary / path.name)
        for source, target, patch in ((home, temporary, home_patch), (real, copy, profile.patch)):
            (target / PATCH_NAME).write_bytes(_anchored(patch, source, real, copy).encode())
    except OSError as error:
        raise DshwError("unreadable_file", "Cannot copy the profile: {why}", why=str(error)[:400]) from error


def _copy(real: Path, copy: Path) -> None:
    """Copy the folder. A link would not work: the harness lends its packages only to modules inside the profile."""
    links: list[Path] = []

    def not_copied(folder: str, names: list[str]) -> list[str]:
        paths = [Path(folder, name) for name in names]
        links.extend(own := [path for path in paths if path.is_dir() and path.resolve() != path])
        return [_OLD_LINKS, *(path.name for path in paths if path in own or not (path.is_dir() or path.is_file()))]

    shutil.copytree(real, copy, ignore=not_copied, copy_function=shutil.copyfile)
    for link in links:
        if _OLD_LINKS not in os.readlink(link):  # noqa: PTH115
            link_folder(_moved(link, real, copy), _moved(link.resolve(), real, copy))


def _anchored(patch: str, folder: Path, real: Path, copy: Path) -> str:
    def anchor(scalar: Scalar) -> str:
        if not is_module_path(scalar):
            return scalar.text
        return str(_moved(Path(os.path.normpath(folder / scalar.text)), real, copy))

    return rewritten(patch, anchor)


def _moved(path: Path, real: Path, copy: Path) -> Path:
    return copy / path.relative_to(real) if path.is_relative_to(real) else path
