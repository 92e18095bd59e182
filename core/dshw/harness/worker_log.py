"""Writes `worker.log`, which all workers share. Each record is redacted, and names the session that it is about."""

import logging
import os
from contextlib import suppress
from logging.handlers import RotatingFileHandler

from dshw.base.limits import MIB
from dshw.base.paths import create_private, data_dir
from dshw.redaction import Redactor
from dshw.secrets.context import for_session, session_served


def start_log() -> None:
    logging.raiseExceptions = False
    os.umask(0o077)  # for the log's later files too
    with suppress(OSError):  # the store will report it
        create_private(path := data_dir() / "worker.log")
        handler = _SharedLog(path, maxBytes=MIB, backupCount=1, encoding="utf-8", delay=True, errors="replace")
        handler.setFormatter(_RedactingFormatter("%(asctime)s %(process)d %(levelname)s %(message)s"))
        logging.getLogger().addHandler(handler)


def redact_log_with(redactor: Redactor) -> None:
    """Use this redactor for the records from now on."""
    _RedactingFormatter.redactor = redactor


def safe_record(text: str, redactor: Redactor) -> str:
    """Redact a log record, and add its session's id so that it is forgotten with that session."""
    first, newline, rest = for_session(redactor).text(text).partition("\n")
    session = session_served()
    return f"{first} [{session}]{newline}{rest}" if session else first + newline + rest


class _RedactingFormatter(logging.Formatter):
    redactor = Redactor()

    def format(self, record: logging.LogRecord) -> str:
        return safe_record(super().format(record), self.redactor)


class _SharedLog(RotatingFileHandler):
    """Opens the log for each record. Another worker may have rotated it, and on Windows cannot while it is open."""

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        if self.stream:
            with suppress(OSError):
                self.stream.close()
            self.stream = None

    def doRollover(self) -> None:
        with suppress(OSError):  # another is writing just now, so a later record will do it
            super().doRollover()
