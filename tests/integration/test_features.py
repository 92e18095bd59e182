"""The list of features is complete, true, and cheap to import."""

import json
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import dshw
from dshw.extension.feature import Lazy
from dshw.features import FEATURES
from dshw.harness.tool_table import declared_tools
from dshw.settings import Config

EVERY_TOOL = {
    "judge": {"models": [{"via": "session"}]},
    "kobold": {"exe_path": "koboldcpp"},
    "guard": {"jev_tools": True, "model": {"via": "local"}},
}


def lazy_parts(value):
    if isinstance(value, Lazy):
        yield value
    elif isinstance(value, msgspec.Struct):
        yield from lazy_parts(msgspec.structs.astuple(value))
    elif isinstance(value, tuple):
        for item in value:
            yield from lazy_parts(item)


def modules_loaded_by(script):
    script += "; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120).split())


def test_every_feature_file_is_listed_once_under_its_folders_name():
    folders = [path.parent.name for path in Path(dshw.__file__).parent.rglob("feature.py")]
    folders.remove("extension")
    assert sorted(feature.name for feature in FEATURES) == sorted(folders)


@pytest.mark.parametrize("part", list(lazy_parts(FEATURES)), ids=lambda part: part.target)
def test_every_lazy_part_exists(part):
    assert callable(part.load())


def test_importing_the_list_loads_only_the_records():
    inner_modules = [name for name in modules_loaded_by("import dshw.features") if name.startswith("dshw.")]
    assert {name.split(".", 2)[2] for name in inner_modules if name.count(".") > 1} == {"feature", "version"}


def test_describing_the_tools_loads_no_heavy_package():
    loaded = modules_loaded_by(
        "import msgspec, dshw.harness.worker; from dshw.harness.tool_table import Config, ToolTable; "
        f"ToolTable(msgspec.json.decode({json.dumps(EVERY_TOOL)!r}, type=Config)).describe()"
    )
    assert "dshw.judge.tools" in loaded
    assert not loaded & {"httpx", "PIL", "tree_sitter", "snowballstemmer", "dshw.judge.cases"}


def test_the_agent_sees_tools_in_a_fixed_order():
    """A change of order would miss the prompt cache of every running session."""
    names = [tool.name for tool in declared_tools(msgspec.convert(EVERY_TOOL, Config))]
    prefixes = [name if name.startswith("dshw") else name.partition("_")[0] for name in names]
    expected = ["dshw_debugger", "capability", "koboldcpp", "verifier", "jev", "dshw_scaffold", "dshw_profile"]
    assert [prefix for prefix in dict.fromkeys(prefixes) if prefix in expected] == expected
