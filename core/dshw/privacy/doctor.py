"""The doctor's check that every store is redacted as far as is known today."""

from dshw.base.errors import DshwError, Problem
from dshw.extension.doctor import DoctorContext
from dshw.privacy.sweeper import sweep_stores


def privacy_problems(context: DoctorContext) -> list[Problem]:
    try:
        return sweep_stores(context.home, context.config) if context.config else []
    except DshwError as error:
        return [error.problem]
