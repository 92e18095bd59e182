"""The palette's ways into the plugin kit's view, which is imported only when it is opened."""

from collections.abc import Callable

from dshw_tui.widgets.shell import Shell


def _opens(job: str | None) -> Callable[[Shell], None]:
    def action(shell: Shell) -> None:
        from dshw_tui.screens.kit import KitView

        shell.push_screen(KitView(job))

    return action


class KitActions(Shell, inherit_bindings=False):
    action_kit = _opens(None)
    action_plugin_new = _opens("plugin new")
    action_plugin_check = _opens("plugin check")
    action_plugin_load = _opens("plugin check --load")
    action_plugin_release = _opens("plugin check --release")
    action_plugin_upgrade = _opens("plugin upgrade")
    action_profile_list = _opens("profile list")
    action_profile_export = _opens("profile export")
    action_profile_import = _opens("profile import")
    action_profile_dev = _opens("profile dev")
    action_profile_verify = _opens("profile verify")
    action_skill_check = _opens("skill check")
    action_skill_eval = _opens("skill eval")
