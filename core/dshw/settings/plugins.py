"""The plugin kit and the skills. `docs/plugins.md` and `docs/skills.md` describe each key."""

from dshw.settings.section import Seconds, Section


class Plugins(Section, frozen=True):
    harness: str | None = None  # the `dsh` command to test with
    template_dirs: tuple[str, ...] = ()  # each holds templates of the user's own, one to a folder
    timeout_s: Seconds = 60


class Skills(Section, frozen=True):
    disabled: tuple[str, ...] = ()  # those of ours that `attach` leaves out
