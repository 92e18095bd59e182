"""Finds the five plugins that dshw replaces. Beside dshw they would capture, judge or guard a second time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from dshw.base.errors import DshwError, Problem, problem
from dshw.cordis.patch import PATCH_NAME, inserted_rows, read_patch, rows_within
from dshw.cordis.profiles import profile_folders, read_profile

# As a package, with or without a scope, or as a folder in a path. The last one was later renamed dsh-efficiency.
_NAME = re.compile(
    r"(?:^|[/\\])(dsh-(?:thunderforge|koboldcpp(?:-hands)?|llm-verifier|jev|capability-aware|efficiency))(?=$|[/\\])",
    re.IGNORECASE,
)


def predecessor_in(name: str) -> str | None:
    """Return the plugin's package, if `name` is one of the five as a package, a module or a path."""
    return found[1].lower() if (found := _NAME.search(name)) else None


def predecessor_problems(home: Path) -> Iterator[Problem]:
    for profile, folder in profile_folders(home).items():
        for package in filter(_NAME.search, profile_packages(folder)):
            said = "dshw replaces {name}. Remove it with: dsh plugin --profile {profile} remove {name}"
            yield problem("replaced_plugin", said, name=package, profile=profile)
    for folder in (home, *profile_folders(home).values()):
        names = {found[1] for name in _row_names(folder / PATCH_NAME) if (found := _NAME.search(name))}
        for name in sorted(names):
            said = "dshw replaces {name}. Remove its rows from {path}."
            yield problem("replaced_plugin", said, name=name, path=str(folder / PATCH_NAME))


def profile_packages(folder: Path) -> list[str]:
    with suppress(DshwError):  # the harness cannot start such a profile either
        profile = read_profile(folder)
        return list(dict.fromkeys([*profile.bundles, *profile.plugins]))
    return []


def _row_names(patch: Path) -> list[str]:
    with suppress(DshwError):  # a problem of its own
        rows = rows_within(inserted_rows(read_patch(patch)))
        return [str(row.get("name")) for row in rows if row.get("disabled") is not True]
    return []
