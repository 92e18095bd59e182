"""PowerShell's cmdlets, from the manifests and help files of its modules. PowerShell is not run."""

import html
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import platformdirs

from dshw.base.files import decode_text
from dshw.base.limits import MIB
from dshw.base.programs import find_program
from dshw.capabilities.entry import Capability
from dshw.capabilities.probes import probe
from dshw.capabilities.probes.manuals import About, parse_script_help
from dshw.capabilities.probes.probe import Source

_MOST_BYTES = 16 * MIB
_BUILT_IN = "Microsoft.PowerShell."
_COMMENT = re.compile(r"(?s)<#.*?#>|(?<!\S)#[^\n]*")
_EXPORTS = re.compile(r"""(?i)\b(?:Cmdlets|Functions)ToExport\s*=\s*(@\([^)]*|(?:['"][^'"]*['"][\s,]*)+)""")
_CMDLET = re.compile(r"""['"]([A-Za-z]+-\w+)['"]""")
_SUMMARY = re.compile(r"""(?im)^\s*Description\s*=\s*(['"])(.*)\1""")
_TOPIC = re.compile(r"(?s)<command:details>(.*?)</command:details>(?:\s*<maml:description>(.*?)</maml:description>)?")
_NAME = re.compile(r"<command:name>\s*([^<\s]+)")
_PARAGRAPH = re.compile(r"<maml:para>([^<]*)")
_HELP_BLOCK = r"<#(?:(?!#>).)*#>"
_FUNCTION = re.compile(rf"(?ims)({_HELP_BLOCK}\s*)?^[ \t]*function\s+([\w-]+)\s*\{{\s*({_HELP_BLOCK})?")
_HUMP = re.compile(r"-|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def sources() -> Iterator[Source]:
    """Yield each module. Of two cmdlets with one name, the first counts, as in PowerShell."""
    if not (shell := find_program("pwsh") or find_program("powershell")):
        return
    homes = _homes(Path(os.path.realpath(shell)))
    listed = map(Path, os.environ.get("PSMODULEPATH", os.environ.get("PSModulePath", "")).split(os.pathsep))  # noqa: SIM112
    for folder in dict.fromkeys([*(home / "Modules" for home in homes), *filter(Path.is_absolute, listed)]):
        for module in sorted(folder.glob("*/")):
            if manifest := _manifest(module):
                helps = _help_files(manifest, homes)
                read = partial(_read, Path(shell).stem, manifest, helps)
                yield Source(str(module), f"{shell} {probe.stamp(manifest, *helps)}", read)


def parse_help_file(maml: str) -> dict[str, About]:
    """Return what a help file says of each cmdlet, by its name in lower case."""
    return {
        name[1].lower(): About(_prose(details), _prose(description))
        for details, description in _TOPIC.findall(maml)
        if (name := _NAME.search(details))
    }


def parse_module_script(script: str) -> dict[str, About]:
    """Return the help in the comment before each function, or at its start."""
    found = ((name, parse_script_help(inside + before)) for before, name, inside in _FUNCTION.findall(script))
    return {name.lower(): about for name, about in found if about.summary}


def _homes(shell: Path) -> list[Path]:
    """Return the folders that may hold `Modules` and `Help`: the user's, the machine's, and PowerShell's own."""
    name = "PowerShell" if shell.stem.lower() == "pwsh" else "WindowsPowerShell"
    if program_files := os.environ.get("PROGRAMFILES"):
        installed = [platformdirs.user_documents_path() / name, Path(program_files, name)]
    else:
        own = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
        installed = [own / "powershell", Path("/usr/local/share/powershell")]
    # Conda and Homebrew put only a launcher on PATH.
    return [*installed, shell.parent, shell.parent.parent / "powershell", shell.parent.parent / "libexec"]


def _manifest(module: Path) -> Path | None:
    """Return the manifest of a module's latest version."""
    found = [path for pattern in ("*.psd1", "*/*.psd1") for path in module.glob(pattern) if path.stem == module.name]
    return max(found, key=lambda path: list(map(int, re.findall(r"\d+", path.parent.name))), default=None)


def _help_files(manifest: Path, homes: list[Path]) -> list[Path]:
    """Return the module's scripts, the help that came with it, and what `Update-Help` has fetched."""
    name = manifest.stem
    places = [manifest.parent, *(home / "Help" / name for home in homes)]
    files = [path for place in places for depth in ("", "*/") for path in place.glob(f"{depth}en-[Uu][Ss]/*elp.xml")]
    if name.startswith(_BUILT_IN):  # their help is kept together, in files that are named after their libraries
        pattern = f"en-US/{_BUILT_IN}*{name.removeprefix(_BUILT_IN)}*elp.xml"
        files += [path for home in homes for place in (home, home / "Help") for path in place.glob(pattern)]
    return [*sorted(manifest.parent.glob("*.psm1")), *sorted(files)]


def _read(shell: str, manifest: Path, helps: list[Path]) -> Iterator[Capability]:
    fields = _COMMENT.sub("", _text(manifest))
    of_the_module = found[2] if (found := _SUMMARY.search(fields)) else ""
    topics: dict[str, About] = {}
    for path in helps:
        topics |= (parse_help_file if path.suffix == ".xml" else parse_module_script)(_text(path))
    for name in dict.fromkeys(_CMDLET.findall(" ".join(_EXPORTS.findall(fields)))):
        about = topics.get(name.lower(), About())
        yield Capability(
            type="tool",
            name=name,
            description=about.summary or _HUMP.sub(" ", name),  # most help is not there until it is fetched
            details=about.details or of_the_module,
            source=str(manifest),
            call=f"{shell} -Command {name}",
            obscurity=1 if manifest.stem.startswith(_BUILT_IN) or about.summary else 2,
        )


def _prose(maml: str) -> str:
    return " ".join(html.unescape(" ".join(_PARAGRAPH.findall(maml))).split())


def _text(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        return decode_text(file.read(_MOST_BYTES), "replace").replace("\r\n", "\n")
    return ""
