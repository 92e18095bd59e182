"""The doctor's check that every store is redacted as far as is known today."""

from dshw.base.errors import DshwError, Problem
from dshw.extension.feature import DoctorContext
from dshw.privacy.sweeper import sweep_stores
from dshw.settings.loading import load_config


def privacy_problems(context: DoctorContext) -> list[Problem]:
    try:
        return sweep_stores(context.home, load_config())
    except DshwError as error:
        return [error.problem]
