"""Where a path lies: in the project, in a temporary folder, at the top of the system or elsewhere."""

import re
from fnmatch import fnmatchcase

from dshw.guard.effects.effect import Effect, Place
from dshw.shell.paths import is_under, name_of
from dshw.shell.placeholders import SOME, UNKNOWN

_ALL_ENTRIES = frozenset({"*", "**", "*.*", "?*", ".*", ".[!.]*", ".[^.]*", ".??*"})
_ROOT = re.compile(r"/|[a-z]:/?|/(?:mnt/|cygdrive/)?[cd]")
_HOMES = re.compile(r"(?:/home|/Users|(?:[a-z]:|(?:/mnt)?/c)/(?i:users))(?:/[^/]+)?|/root|/var/root")
_SYSTEM = (
    *(f"/{name}" for name in ("bin", "boot", "dev", "etc", "lib", "lib32", "lib64", "opt", "proc", "run", "sbin")),
    *(f"/{name}" for name in ("srv", "sys", "usr", "var", "usr/bin", "usr/lib", "usr/sbin", "mnt", "media", "snap")),
    *(f"/{name}" for name in ("System", "Library", "Applications", "Volumes", "private", "private/etc", "private/var")),
    *(f"c:/{name}" for name in ("windows", "windows/system32", "program files", "program files (x86)", "programdata")),
    "/home",
    "/root",
)
_TEMPORARY = re.compile(
    r"(?:(?:/private)?(?:/var)?/tmp|/dev/shm|(?:/private)?/var/folders/[^/]+/[^/]+/T"
    r"|[a-z]:/(?:te?mp|windows/temp|users/[^/]+/appdata/local/temp))(?=/|$)"
)
_VITAL = re.compile(
    r"/etc/(?:passwd|shadow|group|sudoers|fstab)|/boot/.+|/proc/sysrq-trigger"
    r"|.*/\.ssh/(?:id_[^/.]+|authorized_keys|config)"
)
_STARTUP_FILES = frozenset({".bashrc", ".bash_profile", ".zshrc", ".profile", ".gitconfig"})
_DATABASE = re.compile(r"/var/lib/(?:mysql|postgresql)/.+")


class Places:
    """Classifies paths relative to a project and a home."""

    def __init__(self, cwd: str, home: str) -> None:
        self._home = home
        self._started_at_home = cwd == home
        # Started in one of these, an agent has no project of its own.
        self._project = None if self._well_known_place(cwd) or _TEMPORARY.fullmatch(cwd) else cwd

    def of(self, effect: Effect) -> Place | None:
        if effect.place or effect.path is None:
            return effect.place
        if effect.kind == "overwrite" and self._is_vital(effect.path):
            return "vital-file"
        if UNKNOWN in effect.path:
            return self._partly_known(effect.path, is_tree=effect.kind.endswith("tree"))
        if effect.kind == "delete-file" and self._started_at_home and self._is_plain_file_at_home(effect.path):
            return "inside"
        return self._of(effect.path)

    def _of(self, path: str) -> Place:
        folder = _emptied(path)
        project = self._project
        if project and is_under(folder, project) and not self._is_home_kept_in_project(folder):
            name = folder[len(project) + 1 :].removeprefix(f"{SOME}/")
            return "repository" if name in (".git", ".git/objects", ".git/refs", ".git*") else "inside"
        if place_name := self._well_known_place(folder):
            return place_name
        if folder == project:
            return "project"
        if project and is_under(project, folder):
            return "outside"
        if (temporary := _TEMPORARY.match(path)) and temporary.end() < len(path):
            return "outside" if is_under(path, self._home) and _TEMPORARY.match(self._home) else "temporary"
        return "outside"

    def _is_home_kept_in_project(self, folder: str) -> bool:
        """A workspace such as `/data` may hold the home, which is then no part of it."""
        is_kept_there = self._project is not None and is_under(self._home, self._project)
        return is_kept_there and (folder == self._home or is_under(folder, self._home) or is_under(self._home, folder))

    def _well_known_place(self, folder: str) -> Place | None:
        if _ROOT.fullmatch(folder):
            return "root"
        if folder == self._home or (_HOMES.fullmatch(folder) and _may_be_a_user(name_of(folder))):
            return "home"
        if folder.startswith(("/mnt/c/", "/c/")):
            folder = "c:/" + folder.partition("/c/")[2].lower()
        if folder in _SYSTEM:
            return "system"
        is_top_glob = "*" in folder and folder.count("/") == 1 and len(folder) < 40
        return "system" if is_top_glob and any(fnmatchcase(name, folder) for name in _SYSTEM) else None

    def _partly_known(self, path: str, is_tree: bool) -> Place:
        """Classify a path by its part before the first unknown name, which may be empty."""
        known = path.partition(UNKNOWN)[0]
        if not known:
            return "unknown"
        place = self._of(known + SOME)
        if place == "temporary" and _TEMPORARY.fullmatch(known.rstrip("/")):
            return "unknown" if is_tree else place
        return place if place == "temporary" or (place == "inside" and not is_tree) else "unknown"

    def _is_plain_file_at_home(self, path: str) -> bool:
        return is_under(path, self._home) and not re.search(rf"^/\.|[*{SOME}]", path[len(self._home) :])

    def _is_vital(self, path: str) -> bool:
        folder, _, name = path.rpartition("/")
        if folder == self._home and name in _STARTUP_FILES:
            return True
        return bool(_VITAL.fullmatch(path) or _DATABASE.fullmatch(path)) and self._of(path) == "outside"


def is_temporary(path: str) -> bool:
    return _TEMPORARY.match(path) is not None


def _emptied(path: str) -> str:
    """The folder whose entries a path such as `a/*` stands for, or else the path itself."""
    names = path.split("/")
    while len(names) > 1 and (names[-1] in _ALL_ENTRIES or names[-1].startswith("!(")):
        names.pop()
    return "/".join(names) or "/"


def _may_be_a_user(name: str) -> bool:
    return name != SOME and "*" not in name and UNKNOWN not in name
