import pytest

from dshw.shell.classify import programs_in


@pytest.mark.parametrize(
    ("command", "programs"),
    [
        ("git status | head; git diff", ["git", "head"]),
        ('git commit -m "fix; make it work"', ["git"]),
        ("bash -c 'pytest -q'", ["bash", "pytest"]),
        ("CI=1 /usr/bin/Rscript report.R", ["Rscript"]),
        ("python -c \"import shutil; shutil.rmtree('build')\"", ["python"]),
    ],
)
def test_only_the_programs_that_would_run_are_listed(command, programs):
    assert programs_in(command) == programs
