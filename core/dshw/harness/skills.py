"""Leaves out the bundled skills that the settings switch off."""

from pathlib import Path

from dshw.settings.loading import config_path, load_config, unknown_name


def without_disabled(files: dict[Path, bytes], root: Path) -> dict[Path, bytes | None]:
    """Return `files`, with None for each file of a disabled skill under `root`, so that it is removed."""
    disabled = load_config().skills.disabled
    skills = {path: path.relative_to(root).parts[0] for path in files if path.is_relative_to(root)}
    for name in disabled:
        if name not in skills.values():
            raise unknown_name(config_path(), "skills.disabled", name, sorted(set(skills.values())))
    return {path: None if skills.get(path) in disabled else data for path, data in files.items()}
