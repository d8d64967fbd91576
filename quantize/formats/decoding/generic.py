"""The formats that Pillow reads rightly, and images that it has opened already."""

from collections.abc import Iterator
from typing import Any, ClassVar

from PIL import Image

from quantize.errors import NotAnImageError
from quantize.formats.containers import riff
from quantize.formats.decoding import to_rgba
from quantize.formats.decoding.decoder import Content, Decoded, Decoder, Frame
from quantize.formats.decoding.metadata import describe, stated_by
from quantize.formats.decoding.pillow import check_size, identify, plugin
from quantize.formats.picture import Header, Timing

_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")  # In other formats, further frames are pages or aids.
NOT_AN_IMAGE = (
    "not an image that can be read (PNG, JPEG, GIF, WebP, AVIF, HEIC, TIFF, BMP, ICO, TGA)"
)


def frame_numbers(image: Image.Image) -> range:
    """Every frame of an animation, or else the current one."""
    count = getattr(image, "n_frames", 1) if image.format in _ANIMATED else 1
    if count == 1:
        return range(image.tell(), image.tell() + 1)
    return range(int(getattr(image, "default_image", False)), count)  # That is no frame of an APNG.


def decode_image(image: Image.Image, jobs: int) -> Decoded:
    numbers = frame_numbers(image)

    def frames() -> Iterator[Frame]:
        for number in numbers:
            image.seek(number)
            yield to_rgba.from_pillow(image, jobs)

    image.seek(numbers[0])
    image.load()
    loop = image.info.get("loop")
    if image.format == "GIF":  # It counts repeats, and has no count if there are none.
        loop = 1 if loop is None else loop and loop + 1
    timing = Timing((), loop or 0, image.format == "GIF") if len(numbers) > 1 else None
    return Decoded(describe(*stated_by(image)), frames(), timing)


class _PillowDecoder(Decoder):
    name: ClassVar[str]
    weak_signature: ClassVar[bool] = True  # Whether other files begin like these by chance.

    def __init__(self, content: Content, limit: int) -> None:
        factory = getattr(plugin(self.name), f"{self.name}ImageFile")
        self._image: Any = identify(factory, content.file)
        if self._image is None and self.weak_signature:
            raise NotAnImageError(NOT_AN_IMAGE)
        if self._image is None:
            raise ValueError("its header is not valid")
        count = len(frame_numbers(self._image))
        check_size(pixels := self._image.width * self._image.height * count, limit)
        self.header = Header(self.name.lower(), pixels, count)

    def decode(self, page: int, jobs: int) -> Decoded:
        return decode_image(self._image, jobs)


class BmpDecoder(_PillowDecoder):
    name = "Bmp"


class TgaDecoder(_PillowDecoder):
    name = "Tga"


class JpegDecoder(_PillowDecoder):
    name, weak_signature = "Jpeg", False

    def reduce(self, factor: int) -> None:
        self._image.draft(None, tuple(max(1, side // factor) for side in self._image.size))


class IcoDecoder(_PillowDecoder):
    name = "Ico"

    def decode(self, page: int, jobs: int) -> Decoded:
        """The deepest of the largest icons. Pillow would take the one of fewest colours."""
        icons = self._image.ico
        ranks = [(entry.square, entry.color_depth) for entry in icons.entry]
        return decode_image(icons.frame(ranks.index(max(ranks))), jobs)


class WebpDecoder(_PillowDecoder):
    name, weak_signature = "WebP", False

    def __init__(self, content: Content, limit: int) -> None:
        super().__init__(content, limit)
        data = content.whole()
        chunks = riff.read_chunks(data)
        frames = [body for kind, body in chunks if kind == b"ANMF"]
        inner = (riff.inner_chunks(body, riff.FRAME_HEADER_BYTES) for body in frames)
        self._others = tuple(
            c for c in chunks if c[0] not in (*riff.IMAGE_CHUNKS, b"EXIF", b"XMP ")
        )
        self.header = self.header._replace(
            frames=max(1, len(frames)),
            lossy=any(kind == b"VP8 " for part in (chunks, *inner) for kind, _ in part),
            extra="data after its end" if data[riff.stated_size(data) :].strip(b"\0") else None,
        )

    def decode(self, page: int, jobs: int) -> Decoded:
        decoded = super().decode(page, jobs)
        metadata = decoded.description.metadata._replace(webp_chunks=self._others)
        return decoded._replace(description=decoded.description._replace(metadata=metadata))
