# Install with `.venv/bin/pre-commit install`. The hooks use the project's own pinned tools.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format
        language: system
        types: [python]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^(core|tui)/.*\.py$
        pass_filenames: false
      - id: layers
        name: import layers
        entry: .venv/bin/lint-imports
        language: system
        files: ^(core|tui)/.*\.py$
        pass_filenames: false
