"""The command line that llama-server is launched with."""

import re
from pathlib import Path, PureWindowsPath

from dshw.base.errors import DshwError
from dshw.kobold import kcpps

_NUMBERS = {"contextsize": "--ctx-size", "gpulayers": "--gpu-layers", "threads": "--threads"}  # by their .kcpps keys
_NO_MODEL = re.compile(r"(?i)mmproj|-(?!00001)\d{5}-of-\d{5}\.gguf$")  # a projector, or a later part of a split model


def is_named(program: str) -> bool:
    return bool(re.search(r"llama\W?(cpp\W?)?server", PureWindowsPath(program).name.lower().replace("_", "-")))


def choices(values: kcpps.Kcpps, folder: Path) -> list[str]:
    """Return the names of the models that lie beside the configured one."""
    names = (path.name for path in (folder / kcpps.model_file(values)).parent.glob("*.gguf"))
    return sorted(name for name in names if not _NO_MODEL.search(name))


def arguments(values: kcpps.Kcpps, folder: Path, swapped_to: str | None) -> list[str]:
    """Translate the settings that the two servers share. Relative paths start at `folder`."""
    kcpps.require_model(values)
    first = folder / kcpps.model_file(values)
    if swapped_to and swapped_to != first.name:  # a projector fits only its own model
        values = values | {"model_param": str(first.with_name(swapped_to)), "mmproj": None}
    found = ["--no-context-shift"]  # or a long answer would push the prompt out
    for flag, named in (("--model", kcpps.model_file(values)), ("--mmproj", values.get("mmproj"))):
        if named:
            if not (path := folder / str(named)).is_file():
                raise DshwError("model_not_found", "There is no file {path}. Correct the path.", path=str(path))
            found += [flag, str(path)]
    for key, flag in _NUMBERS.items():
        if isinstance(number := values.get(key), int) and number >= 0:  # -1 leaves it to the server
            found += [flag, str(number)]
    return found
