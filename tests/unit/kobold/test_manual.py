import re

from dshw.kobold.status import Status
from dshw.settings.loading import load_config
from tests.support import manual

PAGE = manual.read("docs/reference/koboldcpp.md")


def test_every_field_and_error_is_described():
    source = "".join(
        path.read_text("utf-8") for name in ("kobold", "llm") for path in manual.ROOT.glob(f"core/dshw/{name}/*.py")
    )
    codes = set(re.findall(r'Error\(\s*"(\w+)"', source))
    assert len(codes) > 20
    names = {*codes, *Status(state="stopped").to_json()}
    assert [name for name in names if f"`{name}`" not in PAGE] == []


def test_the_example_loads(write_config):
    (example,) = manual.blocks("docs/guide/koboldcpp.md", "yaml")
    assert load_config(write_config(example)).kobold.configured
