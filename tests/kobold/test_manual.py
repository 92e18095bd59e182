import re
from pathlib import Path

from dshw.kobold.status import Status
from dshw.settings import Kobold
from dshw.settings.loading import load_config

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/koboldcpp.md").read_text("utf-8")


def test_every_setting_field_and_error_is_described():
    source = "".join(
        path.read_text("utf-8") for name in ("kobold", "llm") for path in ROOT.glob(f"core/dshw/{name}/*.py")
    )
    codes = set(re.findall(r'Error\(\s*"(\w+)"', source))
    assert len(codes) > 20
    names = {*codes, *Kobold.__struct_fields__, *Status(state="stopped").to_json()}
    assert [name for name in names if f"`{name}`" not in PAGE] == []


def test_the_example_loads(write_config):
    (example,) = re.findall(r"(?s)```yaml\n(.*?)```", PAGE)
    assert load_config(write_config(example)).kobold.configured
