"""What a recording is replayed with, and the throwaway home that has it."""

from collections.abc import Collection, Iterator, Mapping, Set
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dshw.base.errors import DshwError, Problem, problem
from dshw.base.jsonfile import read_json, shaped
from dshw.cordis.patch import PATCH_NAME, placed_operations, read_patch
from dshw.cordis.profiles import (
    MANIFEST_NAME,
    PACKAGE_NAME,
    STOCK,
    Profile,
    existing_or_stock,
    loadable_patch,
    write_profile,
)
from dshw.launcher.home_copy import copy_profile
from dshw.launcher.launch import Launcher
from dshw.launcher.locate import harness_command
from dshw.launcher.temporary_home import TemporaryHome
from dshw.replay.recording import Recording
from dshw.replay.roles import ToolMode
from dshw.sessions.dsh.tools import TOOLS
from dshw.sessions.dsh.tools.table import SHELL_TOOL
from dshw.settings import Config


class Setup(Struct, frozen=True, kw_only=True):
    tools: ToolMode = "recorded"
    profile: str | None = None  # one of the home's; by default the stock `web` or `sdk`, with nothing of the user's
    patches: tuple[Path, ...] = ()
    plugins: tuple[Path, ...] = ()  # folders of plugins under work. Their own tools really run
    harness: str | None = None  # in place of the setting `plugins.harness`
    timeout_s: float | None = None  # for the start and for each step, in place of `plugins.timeout_s`
    workspace: Path | None = None  # what live tools get a copy of, in place of the session's own folder

    @property
    def adds_plugins(self) -> bool:
        return bool(self.plugins or self.patches or self.profile)

    def profile_for(self, recording: Recording) -> str:
        return self.profile or ("web" if recording.root.preset else "sdk")

    def check(self, home: Path) -> None:
        """Raise if something that it names is missing or malformed."""
        if self.profile:
            existing_or_stock(home, self.profile)
        for patch in self.patches:
            if not patch.is_file():
                raise DshwError("unreadable_file", "There is no patch file at {path}.", path=str(patch))
            placed_operations(read_patch(patch) or "", patch)
        for plugin in self.plugins:
            _package_name(plugin)

    def idle_entries(self, rows: Collection[str]) -> Iterator[Problem]:
        """Yield a note for each entry of a patch that names none of the harness's `rows`, and so tests nothing."""
        said = "{path}, line {line}: there is no row {id}, so this entry does nothing."
        for patch in self.patches:
            for entry in placed_operations(loadable_patch(patch), patch):
                if (id := entry.get("id")) and id not in rows:
                    yield problem("no_such_row", said, path=str(patch), line=entry.line, id=str(id))

    def required_tools(self, called: Set[str], config: Config) -> set[str]:
        """Return the tools whose absence is the fault of what is under test, and so a divergence.

        Which shell there is depends on the system, so the other one is never missed.
        """
        stock = (called & TOOLS.keys()) - ({"bash", "pwsh"} - {SHELL_TOOL})
        if self.profile or self.plugins:
            return stock | foreign_tools(called, config)
        return stock if self.patches or self.harness else set()

    def timeout(self, config: Config) -> float:
        return self.timeout_s or config.plugins.timeout_s


def foreign_tools(called: Set[str], config: Config) -> set[str]:
    """Return the tools that are not the harness's, an MCP server's or dshw's."""
    others = {name for name in called - TOOLS.keys() if not name.startswith("mcp__")}
    if not others:
        return others
    from dshw.replay.bridge import own_tools  # noqa: PLC0415

    return others - own_tools(config)


def launcher_for(temporary: TemporaryHome, config: Config, setup: Setup, env: Mapping[str, str] = {}) -> Launcher:
    """Return a launcher whose harness has none of the user's keys, and no deadline of its own."""
    command = harness_command(setup.harness or config.plugins.harness)
    return Launcher(command, temporary, {**temporary.bare_environment(), **env}, None)


class _Manifest(Struct):
    name: str


def _package_name(plugin: Path) -> str:
    manifest = plugin / MANIFEST_NAME
    name = shaped(read_json(manifest), _Manifest, manifest).name
    if not PACKAGE_NAME.fullmatch(name):
        raise DshwError("bad_name", "{path}: {name!r} cannot name a package.", path=str(manifest), name=name[:80])
    return name


def install_profile(
    temporary: TemporaryHome, home: Path, name: str, setup: Setup, *, with_plugins: bool = True
) -> Profile:
    """Put a profile and the plugins under work in the throwaway home."""
    folder = temporary.path / "profiles" / name
    if setup.profile:
        from dshw.replay.bridge import detached  # noqa: PLC0415

        profile = existing_or_stock(home, name)
        profile = replace(profile, patch=detached(profile.patch))
        copy_profile(temporary.path, home, profile, detached(loadable_patch(home / PATCH_NAME)), sealed=True)
        profile = replace(profile, patch=loadable_patch(folder / PATCH_NAME))
    else:
        profile = Profile(name, STOCK[name])
        folder.mkdir(parents=True)
    links = {_package_name(plugin): plugin.resolve() for plugin in setup.plugins}
    for package in links:  # the one under work takes the place of an installed one
        installed = folder / "node_modules" / package
        if not installed.parent.resolve().is_relative_to(folder):
            said = "{name} cannot be added to the profile {profile}, whose packages lie outside it."
            raise DshwError("unwritable_file", said, name=package, profile=name)
        if installed.exists():
            installed.rename(installed.with_name(f".{installed.name}"))
    bundles = tuple(
        bundle for bundle in dict.fromkeys([*profile.bundles, *links]) if with_plugins or bundle not in links
    )
    plugins = profile.plugins | {package: f"link:{path}" for package, path in links.items()}
    profile = replace(profile, bundles=bundles, plugins=plugins)
    write_profile(folder, profile, links)
    return profile


def stay_inside(temporary: TemporaryHome) -> list[object]:
    """Return overrides that keep logs and storage in the throwaway home, wherever the user's profile has them."""
    roots = {"session-persistence-jsonl": "sessions", "storage-json": "storages"}
    return [{"id": id, "config": {"root": str(temporary.path / folder)}} for id, folder in roots.items()]
