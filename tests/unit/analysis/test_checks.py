"""Which commands are checks, and how one came out."""

import pytest

from dshw.analysis.findings.claims.checks import outcome_of
from dshw.sessions.dsh.tools import exit_in
from dshw.shell.classify import parts_of


def is_check(command, language="bash"):
    return any(part.is_check for part in parts_of(command, language))


@pytest.mark.parametrize(
    "command",
    [
        *("cd a && .venv/bin/pytest -q", "CI=1 npm run test", "python3 -m unittest", "go test ./...", "make"),
        *("python manage.py test", "uv run --frozen pytest", "pnpm --filter web run test", "mvn clean verify"),
        *("npx playwright test", "cmake --build out", "php artisan test", "mix test", 'bash -c "pytest -q"'),
        *("timeout 60 pytest 2>&1 | tail -5", "./gradlew :app:testDebug", "make -j 4", "yarn test:unit", "node --test"),
        *("sh run_tests.sh", "./test", "python -W error tests/test_cart.py", "cargo +nightly clippy", "ruff check ."),
        *("docker compose run --rm web pytest", "coverage run -m pytest", "(cd web; npx tsc --noEmit) > log"),
    ],
)
def test_a_check(command):
    assert is_check(command)


@pytest.mark.parametrize(
    "command",
    [
        *("cat pytest.ini", "pip install pytest", "grep -r make .", "npm install", "git commit -m 'go test'"),
        *("python manage.py migrate", "python make.py", "mvn clean", 'git commit -m "fix; make it work"'),
        *("test -e a", "make clean", "pytest --version", "pytest --collect-only", "ruff format .", "echo a # pytest"),
        *("cat > run.sh <<'E'\npytest\nE", "npm install test", "python -c 'import pytest'", "which pytest", ""),
    ],
)
def test_no_check(command):
    assert not is_check(command)


def test_powershell_is_read_as_powershell():
    assert is_check(r"& .\.venv\Scripts\python.exe -m pytest 2>&1 | Select-Object -Last 5", "powershell")
    assert not is_check('Write-Output "a`"; pytest"', "powershell")


def test_what_cannot_be_read_may_do_anything():
    assert [part.role for part in parts_of("ls " + "x" * 2**20)] == ["run"]
    assert "run" in [part.role for part in parts_of("cat 'unclosed")]


@pytest.mark.parametrize(
    ("command", "output", "outcome"),
    [
        ("make", "x\n[exit code: 2]", "failed"),
        ("make", "x\n[Command finished with exit code 2]", "failed"),
        ("make", "x\n[timed out after 5ms]\n[killed by signal: SIGTERM]", "failed"),
        ("make > log", "(no output)", "passed"),
        ("make", "[exit code: 1]\nwas expected", "passed"),
        ("pytest | tail", "==== 2 failed, 1 passed in 0.1s ====", "failed"),
        ("pytest | tail", "3 passed, 1 error in 0.1s", "failed"),
        ("pytest | tail", "0 failed, 3 passed", "passed"),
        ("pytest | head -1", "collecting", "unclear"),
        ("pytest -s", "upload 1 failed, retrying\ntest_FAIL_path ok\n3 passed", "passed"),
        ("pytest | grep FAILED", "(no output)\n[exit code: 1]", "unclear"),
        ("pytest && git commit", "3 passed\nnothing to commit\n[exit code: 1]", "passed"),
        ("pytest && git commit", "ImportError\n[exit code: 2]", "failed"),
        ("pytest", "bash: pytest: command not found\n[exit code: 127]", "not_run"),
        ("python -m pytest | tail", "/usr/bin/python: No module named pytest", "not_run"),
        ("go test || true", "--- FAIL: TestCart", "failed"),
        ("gcc a.c; echo over", "a.c:3:1: error: no\nover", "failed"),
        ("tsc | head", "a.ts(1,1): error TS2304", "failed"),
        ("npm test | tail", "Tests:       1 failed, 4 passed, 5 total", "failed"),
        ("npm test | tail", "  4 passing (9ms)\n  1 failing", "failed"),
        ("node --test | tail", "# pass 3\n# fail 1", "failed"),
        ("cargo test | tail", "test result: FAILED. 3 passed; 1 failed", "failed"),
        ("rspec | tail", "5 examples, 1 failure", "failed"),
        ("mvn -q test | tail", "[INFO] BUILD FAILURE", "failed"),
        ("mypy . | tail", "Found 2 errors in 1 file", "failed"),
        ("ruff check --fix", "Found 2 errors (2 fixed, 0 remaining).", "passed"),
    ],
)
def test_how_a_check_came_out(command, output, outcome):
    assert outcome_of(parts_of(command), exit_in("bash", output), output) == outcome
