import pytest

from dshw.base.errors import DshwError
from dshw.base.limits import IMAGE_BYTES
from dshw.kobold import sources
from tests.support.canned import Answer, canned
from tests.support.kobold import refusal

pytestmark = pytest.mark.anyio


def test_which_addresses_are_public():
    private = ["127.0.0.1", "10.0.0.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "::1", "fd00::1", "::ffff:10.0.0.1"]
    assert [address for address in [*private, "8.8.8.8"] if sources.is_public(address)] == ["8.8.8.8"]


async def test_each_hop_of_a_redirect_is_checked_before_it_is_contacted():
    with canned(Answer(b"secret")) as second, canned(Answer(b"", 302, {"location": second.url})) as first:

        async def permit(url):
            if url == second.url:
                raise DshwError("not_approved", "No.")

        by_name = first.url.replace("127.0.0.1", "localhost")
        assert (await refusal(sources.from_url(by_name, permit))).code == "not_approved"
    assert (first.requests[0][1]["host"], second.requests) == (by_name.removeprefix("http://"), [])


async def test_a_download_without_end_and_a_circle_of_redirects():
    with canned(Answer(bytes(IMAGE_BYTES + 1), hold=True)) as endless:
        assert len((await sources.from_url(endless.url)).data) == IMAGE_BYTES + 1
    with canned(Answer(b"", 302, {"location": "/"})) as circle:
        assert "too many redirects" in str(await refusal(sources.from_url(circle.url)))
