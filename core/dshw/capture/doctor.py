"""The doctor's checks of the capture store and its settings, and that calls really are captured."""

from collections.abc import Iterator, Sequence

from dshw.base.errors import DshwError, Problem, problem
from dshw.capture.providers import unmatched_entries
from dshw.capture.silence import SilenceWatch
from dshw.capture.store import CaptureStore
from dshw.extension.doctor import Coverage, DoctorContext
from dshw.sessions.session import Session
from dshw.settings import Capture
from dshw.settings.loading import load_config


def capture_problems(context: DoctorContext) -> Iterator[Problem]:
    if context.config is None:
        return
    settings = context.config.capture
    try:
        with CaptureStore(context.home, wait_s=2) as store:
            yield from CaptureCheck(store).problems(settings, context.sessions, context.coverage)
            store.tidy()
            captured = store.providers()
    except DshwError as error:
        yield error.problem
        return
    logged = (charge.provider for session in context.sessions for charge in session.charges)
    yield from unmatched_entries(settings.providers, {*captured, *logged})


class CaptureCheck:
    """Says why calls are not being captured. It is cheap enough to repeat every few seconds."""

    def __init__(self, store: CaptureStore) -> None:
        self._store, self._silence = store, SilenceWatch()

    def current_problems(self, sessions: Sequence[Session], coverage: Coverage | None) -> list[Problem]:
        """Like `problems`, with the settings as they are now. An error in them or in the store is a problem too."""
        try:
            return list(self.problems(load_config().capture, sessions, coverage))
        except DshwError as error:
            return [error.problem]

    def problems(self, settings: Capture, sessions: Sequence[Session], coverage: Coverage | None) -> Iterator[Problem]:
        if not settings.enabled:
            yield problem("capture_off", "Capture is off: the settings say capture.enabled: false.")
        elif coverage:
            silent = self._silence.silent(sessions, self._store.sessions(), coverage.since_ms, coverage.until_ms)
            if silent:
                yield _silence(silent[0], coverage.whole_home)


def _silence(session: Session, whole_home: bool) -> Problem:
    template = (
        "Logs are growing and nothing is captured ({name}). Restart the harness, which loads the bridge as it starts."
        if whole_home
        else "Logs are growing and nothing is captured ({name}). Restart the harness, or attach the profile it uses."
    )
    return problem("silent", template, name=session.id)
