import io
import random

import pytest
from PIL import Image, ImageOps

from dshw.base.errors import DshwError
from dshw.llm.images import prepare
from tests.support.kobold import picture


def saved(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def sent(data, **options):
    return Image.open(io.BytesIO(prepare(data, "x", **options).data))


@pytest.mark.parametrize(("kind", "becomes"), [("WEBP", "PNG"), ("GIF", "PNG"), ("BMP", "PNG"), ("JPEG", "JPEG")])
def test_every_format_becomes_one_that_servers_read(kind, becomes):
    assert (sent(picture(kind)).format, sent(picture(kind)).size) == (becomes, (256, 256))


def test_a_plain_image_is_sent_untouched():
    assert prepare(picture(), "x").data == picture()


def test_a_phone_photo_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert sent(saved(Image.new("RGB", (40, 20)), "JPEG", exif=exif)).size == (20, 40)


TURNED_WITH_A_BAD_TAG = b"II*\0\x08\0\0\0\2\0\x12\1\3\0\1\0\0\0\6\0\0\0\x1a\1\2\0\2\0\0\0a\0\0\0\0\0\0\0"


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
@pytest.mark.parametrize(
    ("exif", "size"),
    [
        (b"no TIFF header", (4, 2)),
        (b"II*\0", (4, 2)),
        (TURNED_WITH_A_BAD_TAG, (2, 4)),
    ],
    ids=["garbage", "cut short", "bad tag"],
)
def test_damaged_exif_data_does_not_spoil_the_picture(kind, exif, size):
    assert sent(saved(Image.new("RGB", (4, 2)), kind, exif=b"Exif\0\0" + exif)).size == size


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_undone_as_pillow_would(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(Image.frombytes("RGB", (3, 2), bytes(range(18))), exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    assert (sent(data).size, sent(data).tobytes()) == (expected.size, expected.tobytes())


@pytest.mark.parametrize(("ink", "ground"), [(0, 255), (255, 0)])
def test_ink_on_a_clear_ground_stays_visible(ink, ground):
    image = Image.new("RGBA", (4, 4), (ink, ink, ink, 0))
    image.putpixel((0, 0), (ink, ink, ink, 255))
    flat = sent(saved(image))
    assert (flat.getpixel((0, 0)), flat.getpixel((1, 1))) == ((ink,) * 3, (ground,) * 3)


def test_sixteen_bits_and_cmyk_keep_their_shades():
    assert sent(saved(Image.new("I;16", (4, 4), 257 * 100))).getpixel((0, 0)) == 100
    assert sent(saved(Image.new("CMYK", (4, 4), (0, 0, 0, 0)), "JPEG")).getpixel((0, 0)) == (255, 255, 255)


def test_an_image_is_shrunk_to_its_budget():
    noise = saved(Image.frombytes("RGB", (400, 400), random.Random(1).randbytes(480_000)))
    assert 10_000 < len(prepare(noise, "x", budget=20_000).data) <= 20_000


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "GIF", "BMP"])
def test_half_an_image_is_an_error(kind):
    with pytest.raises(DshwError, match=r"scan\.x is (damaged|not a)"):
        prepare(picture(kind)[: len(picture(kind)) // 2], "scan.x")


def test_damage_never_crashes():
    chance, refused = random.Random(1), 0
    for kind in ("PNG", "JPEG", "WEBP", "GIF", "BMP") * 40:
        data = bytearray(picture(kind, size=(16, 16)))
        data[chance.randrange(min(len(data), 200))] ^= 1 << chance.randrange(8)
        try:
            assert sent(bytes(data)).format in ("PNG", "JPEG")
        except DshwError:
            refused += 1
    assert refused > 20


def test_limits():
    for data in (bytes(20_000_001), saved(Image.new("1", (10_001, 10_000))), saved(Image.new("1", (14_000, 14_000)))):
        with pytest.raises(DshwError, match="over 20 MB or 100 megapixels"):
            prepare(data, "x")
