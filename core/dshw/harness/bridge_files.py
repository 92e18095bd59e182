"""The files of the bridge, as `attach` puts them in a home."""

from importlib.resources import files

from dshw.guard.policy import shipped_data


def bridge_files() -> dict[str, bytes]:
    """By their paths inside our folder."""
    package = files("dshw.harness")
    parts = {f"bridge/{part.name}": part.read_bytes() for part in package.joinpath("bridge").iterdir()}
    return {"bridge.mjs": package.joinpath("bridge.mjs").read_bytes(), "bridge/guard.json": shipped_data(), **parts}
