"""A path as the manual writes it, which YAML refuses without quotes, gets advice and not the parser's words."""

import pytest

from dshw.guard.rules import load_rulebook
from tests.support.guarding import write_rules


def fault_with(paths):
    write_rules(f"rules:\n  - id: keep\n    decision: deny\n    reason: Mine.\n    paths: {paths}\n")
    return " ".join(fault.message for fault in load_rulebook().problems)


@pytest.mark.parametrize("glob", ["${HOME}/keep", "*.pem", "**/keep", "%USERPROFILE%\\keep", "src/{a,b}", "*"])
def test_the_advice_is_given_and_works(glob):
    assert "line 5: Put the pattern in single quotes" in fault_with(f"['first', {glob}]")
    assert fault_with(f"['first', '{glob}']") == ""


@pytest.mark.parametrize("paths", ["['*.pem', src/*.key", "[a, 'b, *.c'", "[{a: b}", "[a # or, *.b"])
def test_another_slip_is_not_blamed_on_a_glob(paths):
    assert (fault := fault_with(paths))
    assert "single quotes" not in fault
