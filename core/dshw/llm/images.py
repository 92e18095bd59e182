"""Turns a picture into one that every server reads. KoboldCpp drops what it cannot, and answers anyway."""

import io
import struct
import warnings

from PIL import ExifTags, UnidentifiedImageError
from PIL import Image as Pillow

from dshw.base.errors import DshwError
from dshw.base.limits import IMAGE_BYTES, IMAGE_PIXELS
from dshw.llm.chat import Image

FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP")

# What makes a picture upright, by its EXIF orientation. `ImageOps.exif_transpose` would fail on any other damaged tag.
_TURNS = {
    2: Pillow.Transpose.FLIP_LEFT_RIGHT,
    3: Pillow.Transpose.ROTATE_180,
    4: Pillow.Transpose.FLIP_TOP_BOTTOM,
    5: Pillow.Transpose.TRANSPOSE,
    6: Pillow.Transpose.ROTATE_270,
    7: Pillow.Transpose.TRANSVERSE,
    8: Pillow.Transpose.ROTATE_90,
}


def prepare(data: bytes, name: str, budget: int = IMAGE_BYTES) -> Image:
    """Convert an image to an upright, opaque PNG or JPEG of at most `budget` bytes. `name` is used in errors."""
    if len(data) > IMAGE_BYTES:
        raise image_too_large(name)
    picture = _decode(data, name)
    lossy = picture.format in ("JPEG", "MPO")
    turn = _turn_needed(picture)
    plain = picture.format in ("PNG", "JPEG") and picture.mode in ("RGB", "L") and not picture.has_transparency_data
    if plain and turn is None and len(data) <= budget:
        return Image("image/jpeg" if lossy else "image/png", data)

    picture = _opaque(picture if turn is None else picture.transpose(turn))
    if not lossy and len(png := _encode(picture, "PNG")) <= budget:
        return Image("image/png", png)
    while len(jpeg := _encode(picture, "JPEG")) > budget and picture.size != (1, 1):
        scale = 0.9 * (budget / len(jpeg)) ** 0.5
        picture = picture.resize((max(1, int(picture.width * scale)), max(1, int(picture.height * scale))))
    return Image("image/jpeg", jpeg)


def image_too_large(name: str) -> DshwError:
    return DshwError(
        "image_too_large",
        "{name} is over {mb} MB or {megapixels} megapixels. Scale it down.",
        name=name,
        mb=IMAGE_BYTES // 10**6,
        megapixels=IMAGE_PIXELS // 10**6,
    )


def _decode(data: bytes, name: str) -> Pillow.Image:
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow warns below our own limit
            picture = Pillow.open(io.BytesIO(data), formats=FORMATS)
        if picture.width * picture.height > IMAGE_PIXELS:
            raise image_too_large(name)
        picture.load()
    except Pillow.DecompressionBombError:
        raise image_too_large(name) from None
    except UnidentifiedImageError:
        raise DshwError("bad_image", "{name} is not a PNG, JPEG, WebP, GIF or BMP image.", name=name) from None
    except (OSError, SyntaxError, ValueError) as error:
        raise DshwError("bad_image", "{name} is damaged: {why}", name=name, why=str(error)) from error
    return picture


def _turn_needed(picture: Pillow.Image) -> Pillow.Transpose | None:
    try:
        with warnings.catch_warnings(action="ignore"):  # of damage that Pillow can read past
            return _TURNS.get(picture.getexif().get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, struct.error):
        return None


def _opaque(picture: Pillow.Image) -> Pillow.Image:
    """Remove transparency. Servers just drop the alpha channel, which turns black text on a clear ground all black."""
    if picture.mode.startswith("I"):  # 16 bits, which a plain conversion would clip to white
        return picture.point(lambda value: value / 257).convert("L")
    if not picture.has_transparency_data:
        return picture.convert("RGB")
    clear = picture.convert("RGBA")
    shades = clear.convert("L").histogram(clear.getchannel("A"))
    light_ink = sum(shades[224:]) > sum(shades[:224])
    ground = Pillow.new("RGBA", clear.size, "black" if light_ink else "white")
    return Pillow.alpha_composite(ground, clear).convert("RGB")


def _encode(picture: Pillow.Image, kind: str) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, kind, quality=90, compress_level=3)
    return buffer.getvalue()
