"""The `skills` section of `config.yaml`."""

from dshw.settings.section import Section


class Skills(Section, frozen=True):
    disabled: tuple[str, ...] = ()
    """Skills for `dshw attach` to leave out. Example: `[match-the-user]`"""
