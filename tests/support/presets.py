"""Patches that give the real harness other tools than its usual ones."""

import pytest

from tests.support.harness import OLD_RELEASE

# The shell of the `minimal` preset in place of the usual one, and the tools that a profile may add.
PACKAGES = ("terminal", "terminal-bash", "tool-bash-persistent", "tool-terminal", "tool-str-replace-editor")
MINIMAL = [
    {"id": "tool-bash", "disabled": True},
    {"insert": [{"id": f"added-{name}", "name": f"@deepseek-ai/dsh-{name}"} for name in PACKAGES]},
]
needs_the_packages = pytest.mark.skipif(OLD_RELEASE, reason="the 0.1 wheels lack some of these packages")
