"""Removes the secrets that a server and its jobs leave behind, and saved answers that are too old."""

import shutil
import time
from contextlib import suppress
from hashlib import sha256

from dshw.base import jsontext
from dshw.kobold.log import Log
from dshw.kobold.store import ANSWERS_KEPT_S, Launch, ServerJob, ServerStore
from dshw.redaction import RULES_VERSION, Redactor
from dshw.settings import Config


def clean_server_files(records: ServerStore, launch: Launch, log: Log) -> None:
    """Delete the launch file and redact the log of a server that has ended. Call it while editing `launch`."""
    shutil.rmtree(records.unpack_folder, ignore_errors=True)
    with suppress(OSError):  # the next use tries again
        records.copy_path.unlink(missing_ok=True)
        records.key_path.unlink(missing_ok=True)
        log.redact()
        launch.cleaned = True


def catch_up(records: ServerStore, config: Config, redactor: Redactor) -> None:
    """Clean up after a supervisor that was killed, and apply the retention period and any new redaction rules."""
    if not records.store.path.exists():
        return
    rules = sha256(jsontext.dumps([RULES_VERSION, config.redaction.patterns])).hexdigest()
    launch = records.launch()
    if launch.redacted_with != rules:
        redact_store(records, redactor)
    if launch.redacted_with != rules or not (launch.cleaned or launch.ours):
        with records.editing() as launch:
            launch.redacted_with = rules
            launch.problem = launch.problem and launch.problem.masked(redactor.text)
            if not launch.ours:
                clean_server_files(records, launch, Log(records.log_path, redactor))
    oldest = time.time() - ANSWERS_KEPT_S
    if records.store.rows("SELECT 1 FROM batch_answers WHERE saved_at < ? LIMIT 1", oldest):
        records.store.erase("DELETE FROM batch_answers WHERE saved_at < ?", oldest)


def redact_store(records: ServerStore, redactor: Redactor) -> None:
    """Redact the stored jobs, and delete each saved answer that holds a secret.

    An answer is not masked, since a resumed batch would pass the masked text off as the model's.
    """
    with records.store.write() as db:
        for key, stored in db.execute("SELECT key, answer FROM batch_answers").fetchall():
            answer = jsontext.loads(stored.decode())
            if any(redactor.text(text) != text for text in (answer["text"], answer["reasoning"])):
                db.execute("DELETE FROM batch_answers WHERE key = ?", (key,))
        for key, stored in db.execute("SELECT key, job FROM jobs").fetchall():
            job = jsontext.decode(stored, ServerJob)
            job.label, job.problem = redactor.cut(job.label), job.problem and job.problem.masked(redactor.text)
            if (masked := jsontext.dumps(job)) != stored:
                db.execute("UPDATE jobs SET job = ? WHERE key = ?", (masked, key))
        changed = db.total_changes > 0
    if changed:
        records.store.erase_deleted(rebuild=True)
