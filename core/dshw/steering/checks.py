"""Which shell commands check the work, and whether one failed."""

import re

_CHECK = re.compile(
    r"(?:^|[;&|(])[ \t]*"  # where a command can start
    r"(?:(?:\w+=\S*|timeout \S+|time|env|npx|bunx|uvx|(?:pnpm|bundle) exec"
    r"|(?:uv|poetry|pdm|hatch) run(?: --[\w-]+){0,4}|[\w./-]*(?:python[\d.]*|py)(?: -m)?|php)[ \t]+){0,6}"
    r"(?:[\w.-]*/){0,12}"
    r"(?:pytest|unittest|tox|nox|mypy|pyright|ruff|flake8|jest|vitest|mocha|tsc|eslint|rspec|phpunit|ctest|make"
    r"|golangci-lint|node --test|cmake --build"
    r"|(?:npm|pnpm|yarn|bun|deno|go|cargo|dotnet|mvnw?|gradlew?|swift|mix|rake|rails|just|bazel|flutter|playwright"
    r"|manage\.py|artisan)(?: run| clean)?(?: (?:--filter|--prefix|-w|-C) \S+| -\S+){0,4}(?: run)? "
    r"(?:test|check|build|lint|vet|clippy|verify|typecheck))(?![\w./-])",
    re.MULTILINE,
)
_FAILED = re.compile(
    r"\[(?:exit code: -?[1-9]\d*|killed by signal: \w+|timed out after \d+ms)\]\s*\Z"
    r"|\b[1-9]\d* (?:failed|failing|errors?)\b|^(?:--- )?FAIL(?:ED)?\b|\berror TS\d+|^error\[E\d+\]|:\d+: error:",
    re.MULTILINE,
)


def is_check(command: str) -> bool:
    """Whether it runs tests, a build, a type checker or a linter."""
    return bool(_CHECK.search(command))


def has_failed(output: str) -> bool:
    """The exit code is not enough, since a pipe into `tail` hides it."""
    return bool(_FAILED.search(output))
