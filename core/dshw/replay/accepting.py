"""Makes a replay the new recording, when its difference was meant."""

from pathlib import Path

from dshw.analysis.export.bundle import gather_bundle
from dshw.base.drafts import write_out
from dshw.base.errors import DshwError, problem
from dshw.redaction import Redactor
from dshw.replay.results import ReplayResult
from dshw.sessions.dsh.exports import unpacked
from dshw.sessions.logs import LogHome


def require_bundle(reference: str) -> None:
    """Raise unless `reference` is a file that `accept` may replace. A session's own log is never written."""
    if (path := Path(reference)) == unpacked(path):
        said = "{name} is not a bundle, so it cannot be replaced. Make one with dshw export --format bundle."
        raise DshwError("not_a_bundle", said, name=reference)


def accept(home: LogHome, result: ReplayResult) -> None:
    """If a whole replay differs, put its kept logs in its bundle's place, redacted. The result says how that went."""
    is_new = result.divergence or result.context_changes or result.has_unsaved_denials
    if result.problem or result.replayed is None or not is_new:
        return
    if result.ran_out:
        said = "It was not accepted, since the replay needs replies that were never recorded. Record the run again."
        result.problem = problem("not_accepted", said)
        return
    try:
        require_bundle(result.reference)
        bundle = gather_bundle(home, result.replayed, Redactor.from_config(home.config))
        write_out(Path(result.reference).resolve(), [bundle.packed()], overwrite=True)
        result.accepted = True
        result.notes = [note for note in result.notes if note.code != "denial_untested"]
    except DshwError as error:
        result.problem = error.problem
