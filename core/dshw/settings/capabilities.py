"""The `capabilities` section of `config.yaml`."""

from dshw.settings.section import Section


class Capabilities(Section, frozen=True):
    machine: bool = True
    """Also list programs, software, hardware and the environment."""

    programs: dict[str, str] = {}
    """More programs on `PATH`, each with what it does. Example: `{mytool: Converts CAD drawings}`"""

    semantic: bool = True
    """Use the embedding model if it is there. `false` searches by words alone."""

    model_path: str | None = None
    """An embedding model to use in place of `dshw cap download`: a folder with `config.json`, `tokenizer.json` and
    `model.safetensors`.
    Example: `~/models/minilm`
    """
