from dshw.kobold.status import Status
from dshw.settings.loading import load_config
from tests.support import manual

PAGE = manual.read("docs/reference/json.md")


def test_every_field_of_the_status_is_described():
    assert [name for name in Status(state="stopped").to_json() if f"`{name}`" not in PAGE] == []


def test_the_example_loads(write_config):
    (example,) = manual.blocks("docs/guide/koboldcpp.md", "yaml")
    assert load_config(write_config(example)).kobold.configured
