"""`dshw forget`."""

import click

from dshw.base.errors import DshwError
from dshw.base.paths import harness_home
from dshw.base.text import clean
from dshw.privacy.forget import forget as forget_session
from dshw.privacy.forget import session_named, stored_sessions
from dshw_tui.console.common import Command, Invocation, json_option, print_json, print_text
from dshw_tui.console.completion import session_ids
from dshw_tui.text.i18n import later, t
from dshw_tui.ui.saved_state import forget_selections

_LABELS = {
    "calls": later("Captured calls"),
    "decisions": later("The guard's decisions"),
    "verdicts": later("Verdicts"),
    "cycles": later("Steering cycles"),
    "jobs": later("The local model's jobs"),
    "snapshots": later("Snapshots of the workspace"),
    "interventions": later("Your interventions"),
    "breakpoints": later("Breakpoints"),
    "usage": later("Records of token use"),
    "cached": later("Rows of indexes"),
    "log_records": later("Records in worker.log"),
    "fingerprints": later("Fingerprints of secrets"),
}


@click.command(
    cls=Command,
    help=later("Erase all that dshw holds about a session and its subagents, for good. Their logs are not touched."),
)
@click.argument("session", metavar="ID", shell_complete=session_ids)
@json_option
@click.pass_obj
def forget(call: Invocation, session: str, as_json: bool) -> None:
    home = harness_home(call.home_path)
    done = forget_session(home, session_named(session, stored_sessions(home)))
    forget_selections([done.session, *done.subagents])
    if done.problems:
        template = "Some records of {session} may be left. {why} Run dshw forget again once that is mended."
        raise DshwError(done.problems[0].code, template, session=done.session, why=done.problems[0])
    if as_json:
        print_json({"session": done.session, "subagents": done.subagents, "forks": done.forks, "deleted": done.deleted})
        return
    print_text(clean(t("Forgot {session}.", session=done.session)))
    counts = [(t("Subagents"), len(done.subagents))]
    counts += [(t(_LABELS.get(kind, kind)), count) for kind, count in done.deleted.items()]
    for label, count in counts:
        if count:
            print_text(f"  {label}: {count:,}")
    if done.forks:
        said = t(
            "The captured calls and verdicts of its forks repeated it, and are erased too. "
            "The forks' own logs still hold what they copied: {names}",
            names=", ".join(done.forks),
        )
        print_text(clean(said))
