"""The `redaction` section of `config.yaml`."""

import re

from dshw.settings.section import Section, SettingError


class Redaction(Section, frozen=True):
    patterns: tuple[str, ...] = ()
    r"""Regular expressions for secrets of your own. The whole match is masked. Example: `['EMP-\d{6}']`"""

    def __post_init__(self) -> None:
        for pattern in self.patterns:
            try:
                re.compile(pattern)
            except re.error as error:
                said = "{pattern!r} is not a regular expression: {why}"
                raise SettingError("bad_config", said, pattern=pattern, why=str(error)) from error
