"""Redacts every store again when a secret is learned or a pattern is added, even if nothing else opens it."""

import logging
import threading
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from dshw.base.errors import DshwError, Problem
from dshw.extension.hooks import Hook
from dshw.privacy.stores import session_stores, small_stores
from dshw.privacy.worker_log import redact_log
from dshw.redaction import Redactor
from dshw.redaction.known_secrets import secret_store
from dshw.settings import Config

_POLL_S, _RETRY_S = 1, 10
_SHUTDOWN_S = 3  # a sweep that takes longer is finished by whoever opens the store next

log = logging.getLogger(__name__)


def sweep_stores(home: Path, config: Config, since: int = 0) -> list[Problem]:
    """Redact again whatever is due, and return the failures. `since` is a revision of the known secrets."""
    problems = []

    def attempt(work: Callable[[], object]) -> None:
        try:
            work()
        except DshwError as error:
            problems.append(error.problem)

    for _, store in session_stores(home):
        attempt(partial(store.sweep.run, wait=True))
    attempt(partial(_sweep_files, Redactor.from_config(config), since))
    return problems


def _sweep_files(redactor: Redactor, since: int) -> None:
    """Redact the worker's log and the small stores whole, since they keep no record of what is due."""
    secrets = secret_store()
    if learned := secrets.learned_since(since):
        redactor = redactor.remembering(secrets.memory(*learned))
    redact_log(redactor)
    for store in small_stores():
        store.redact(redactor)


class Sweeper:
    """Sweeps in a thread while the worker runs. It is a `HookProvider` without hooks, so as to follow the settings."""

    def __init__(self, home: Path) -> None:
        self._home, self._config = home, Config()
        self._swept: tuple[object, int] = (None, 0)  # with which patterns, and up to which revision of the secrets
        self._problems: list[Problem] = []
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def hooks(self, config: Config) -> Iterable[Hook[Any]]:
        self._config = config
        return ()

    def is_stale(self) -> bool:
        return False

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_SHUTDOWN_S)

    def _run(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(_RETRY_S if self._problems else _POLL_S)
            try:
                problems = self._sweep()
            except DshwError as error:
                problems = [error.problem]
            if problems != self._problems:
                for problem in problems:
                    log.warning("What is stored could not be redacted again. %s", problem)
            self._problems = problems

    def _sweep(self) -> list[Problem]:
        config = self._config
        due = (config.redaction, secret_store().revision())
        if due == self._swept:
            return []
        problems = sweep_stores(self._home, config, since=self._swept[1])
        if not problems:
            self._swept = due
        return problems
