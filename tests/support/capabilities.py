"""Homes with skills in them, and the embedding model as `.ci/install-embedding` leaves it."""

import json
from pathlib import Path

import pytest

from dshw.capabilities.inventory import Inventory
from dshw.capabilities.places import ScanPlaces
from dshw.settings.loading import load_config
from tests.support.llama import CACHE

EMBEDDING_MODEL = CACHE / "models" / "paraphrase-multilingual-MiniLM-L12-v2"


def need_embedding_model():
    if not (EMBEDDING_MODEL / "model.safetensors").exists():
        pytest.skip("needs the embedding model: run .ci/install-embedding")
    return EMBEDDING_MODEL


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def skill(root, folder, description="Does a thing.", *, name=None, more=""):
    front = f"name: {name or Path(folder).name}\ndescription: {json.dumps(description, ensure_ascii=False)}\n{more}"
    return write(root / folder / "SKILL.md", f"---\n{front}---\n\nThe steps.\n")


def connector(home, connections, tools=None, offers=()):
    tables = {
        "connections": connections,
        "tool_catalog": {key: {"tools": listed} for key, listed in (tools or {}).items()},
        "catalog": {"remote": {"connectors": list(offers)}},
    }
    return write(home / "storages" / "mcp_connector.json", {"tables": tables})


def inventory(home, **places):
    """Without this machine's own entries, unless asked."""
    return Inventory(ScanPlaces(home, **places), load_config())


def names(answer):
    return [match.entry.name for match in answer.matches]
