"""Lists, exports and creates profiles."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import DshwError, Problem
from dshw.base.files import write_whole
from dshw.cordis.patch import BRIDGE_ROW, PATCH_NAME, operations, without_rows
from dshw.cordis.profiles import (
    NO_ROWS,
    OWN_SCOPE,
    Profile,
    existing_or_stock,
    new_profile_folder,
    profile_folders,
    read_profile,
    write_profile,
)
from dshw.cordis.scalars import Scalar, is_module_path, rewritten, scalars
from dshw.harness.attach import SKILLS_ROW
from dshw.plugins.findings import CheckFinding, CheckReport, advice
from dshw.plugins.folders import new_folder
from dshw.plugins.profile_file import profile_text, read_profile_file
from dshw.redaction import MASK, Redactor
from dshw.settings import Config

OBSERVER_ROW = "dshw-observer"  # of a dev profile

_LINK = "link:"
_JS_STRING = re.compile(r"""(['"`])(.+?)\1""")
# Names that are too common in code for the redactor to go by, but that mean a secret in a setting.
_ONE_SECRET = re.compile(r"(?i:pass|(?:\w+[_-])?pat)|pwd|KEY")
_MANY_SECRETS = re.compile(r"(?i)\w*(?:secret|password|api[_-]?key)s|(?:(?:access|api|auth)[_-]?)?tokens")


class ProfileSummary(Struct, frozen=True):
    name: str
    path: str
    bundles: tuple[str, ...] = ()
    plugins: dict[str, str] = {}
    patched: bool = False
    problems: tuple[Problem, ...] = ()

    def to_json(self) -> dict[str, object]:
        fields = {name: getattr(self, name) for name in self.__struct_fields__}
        return fields | {"problems": [each.to_json() for each in self.problems]}


def list_profiles(home: Path, redactor: Redactor) -> list[ProfileSummary]:
    """List the home's profiles. One that cannot be read is listed with its problem."""
    listed = []
    for name, folder in profile_folders(home).items():
        try:
            profile = read_profile(folder)
            plugins = {package: redactor.text(version) for package, version in profile.plugins.items()}
            listed.append(ProfileSummary(name, str(folder), profile.bundles, plugins, bool(operations(profile.patch))))
        except DshwError as raised:
            listed.append(ProfileSummary(name, str(folder), problems=(raised.problem,)))
    return listed


def export_profile(home: Path, name: str, config: Config) -> tuple[str, list[CheckFinding]]:
    """Return the export's text, and notes on what it lacks. dshw's rows are left out, since they only work here."""
    from dshw.replay import serving  # noqa: PLC0415 (slow to import)

    redactor = Redactor.from_config(config)
    profile, folder = existing_or_stock(home, name), home / "profiles" / name
    if not profile.bundles:
        raise DshwError("no_bundles", "The profile {name} has no bundles, so there is nothing to export.", name=name)
    own_patch = without_rows(profile.patch, (BRIDGE_ROW, SKILLS_ROW, OBSERVER_ROW, serving.ROW)) or NO_ROWS
    patch = rewritten(own_patch, lambda scalar: _without_secrets(scalar, redactor), redactor.text)
    plugins = {package: redactor.text(_anchored(version, folder)) for package, version in profile.plugins.items()}
    profile = replace(profile, plugins=plugins, patch=patch)
    notes = list(_gaps(profile))
    if (home / PATCH_NAME).exists():
        notes.append(advice("home_patch", "The home's own patch applies to this profile too, and is not included."))
    return profile_text(profile), notes


def export_profile_to(path: Path, home: Path, name: str, config: Config) -> CheckReport:
    text, notes = export_profile(home, name, config)
    write_whole(path, [text.encode()])
    return CheckReport(notes, {"name": name, "path": str(path.absolute())})


def import_profile(home: Path, file: Path, name: str | None = None) -> CheckReport:
    """Create a profile from an export, installing and running nothing. `link:` plugins found here are linked in."""
    profile = read_profile_file(file)
    profile = replace(profile, name=name or profile.name)
    linked = {package: Path(at.removeprefix(_LINK)) for package, at in profile.plugins.items() if at.startswith(_LINK)}
    links = {package: path for package, path in linked.items() if path.is_absolute() and os.path.isdir(path)}  # noqa: PTH112
    folder, notes = create(home, profile, links), list(_gaps(profile))
    wanted = [*profile.plugins, *(bundle for bundle in profile.bundles if not bundle.startswith(OWN_SCOPE))]
    if missing := [package for package in dict.fromkeys(wanted) if package not in links]:
        said = "Not installed yet: {packages}. Run: dsh plugin --profile {name} install"
        notes.append(advice("not_installed", said, packages=", ".join(missing), name=profile.name))
    return CheckReport(notes, {"name": profile.name, "path": str(folder)})


def create(home: Path, profile: Profile, links: dict[str, Path]) -> Path:
    folder = new_profile_folder(home, profile.name)
    with new_folder(folder, 0o700) as draft:
        write_profile(draft, profile, links)
    return folder


def _anchored(version: str, folder: Path) -> str:
    """Make a relative `link:` absolute, since it would lead elsewhere from another home."""
    path = Path(version.removeprefix(_LINK))
    return f"{_LINK}{(folder / path).resolve()}" if version.startswith(_LINK) and not path.is_absolute() else version


def _without_secrets(scalar: Scalar, redactor: Redactor) -> str:
    is_an_option = scalar.before.startswith("--") and "=" not in scalar.before and not scalar.text.startswith("-")
    name = scalar.before if is_an_option else "".join(scalar.keys[-1:])
    is_one_of_many = any(map(_MANY_SECRETS.fullmatch, scalar.keys[-2:])) and not scalar.text.isdigit()  # or a count
    if is_one_of_many or _ONE_SECRET.fullmatch(name):
        name = "secret"
    if not scalar.is_js:
        return str(redactor.value(scalar.text, name))

    def masked(literal: re.Match[str]) -> str:
        """Mask a string literal, unless it only names a secret to fetch."""
        is_fetched = "${" in literal[2] or literal.string[: literal.start()].endswith(("env[", "("))
        return literal[0] if is_fetched else literal[1] + redactor.value(literal[2], name) + literal[1]

    return redactor.text(_JS_STRING.sub(masked, scalar.text))


def _gaps(profile: Profile) -> Iterator[CheckFinding]:
    for scalar in scalars(profile.patch):
        at = f"{PATCH_NAME}:{scalar.line}"
        if MASK in scalar.text:
            said = "The secret in {key} was removed. Fill it in before the profile is used."
            yield advice("secret_removed", said, at=at, key="".join(scalar.keys[-1:]))
        elif is_module_path(scalar):
            yield advice("local_file", "An export does not carry {name}. Copy it over.", at=at, name=scalar.text)
    for package, version in profile.plugins.items():
        if MASK in version:
            said = "The secret in {key} was removed. Fill it in before the profile is used."
            yield advice("secret_removed", said, at="package.json", key=package)
