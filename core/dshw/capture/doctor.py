"""The doctor's checks of the capture store and its settings."""

from collections.abc import Iterator

from dshw.base.errors import DshwError, Problem
from dshw.capture.providers import unmatched_entries
from dshw.capture.store import CaptureStore
from dshw.extension.feature import DoctorContext
from dshw.settings.loading import load_config


def capture_problems(context: DoctorContext) -> Iterator[Problem]:
    try:
        entries = load_config().capture.providers
        with CaptureStore(context.home, wait_s=2) as store:
            store.tidy()
            captured = store.providers()
    except DshwError as error:
        yield error.problem
        return
    logged = (charge.provider for session in context.sessions for charge in session.charges)
    yield from unmatched_entries(entries, {*captured, *logged})
