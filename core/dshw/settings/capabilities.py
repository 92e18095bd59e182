"""The `capabilities` part of `config.yaml`."""

from dshw.settings.section import Section


class Capabilities(Section, frozen=True):
    machine: bool = True  # also list programs, software, hardware and the environment
    programs: dict[str, str] = {}  # further programs on PATH, with what each does
    semantic: bool = True  # use the embedding model, if it is there
    model_path: str | None = None
