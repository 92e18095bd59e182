"""The `plugins` section of `config.yaml`."""

from dshw.settings.section import Seconds, Section


class Plugins(Section, frozen=True):
    harness: str | None = None
    """The `dsh` command to test with: a name on `PATH`, or a path. A relative path starts at the folder of
    `config.yaml`. Without it, dshw uses the harness in its own environment, and then `dsh` on `PATH`.
    Example: `/opt/dsh/bin/dsh`
    """

    template_dirs: tuple[str, ...] = ()
    """Folders that hold templates of your own, one in each subfolder. `templates/` beside `config.yaml` is always
    searched.
    Example: `[~/dsh-templates]`
    """

    timeout_s: Seconds = 60
    """Seconds allowed for one start of the harness, with its steps. A plugin's tests get ten times as long. `--timeout`
    overrides it.
    """
