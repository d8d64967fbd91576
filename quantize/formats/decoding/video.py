"""Decoding video through PyAV."""

import contextlib
import io
import math
import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from quantize.errors import InputError
from quantize.formats.decoding.decoder import Content, Decoded, Decoder, Description, Frame
from quantize.formats.decoding.pillow import check_size
from quantize.formats.picture import Header, Timing
from quantize.formats.timing import resampled
from quantize.options.checks import Box, fitted_size
from quantize.pixels import pack

# Only demuxers that open no other file or address, as those of playlists do.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,ogg,flv,mpeg", "protocol_whitelist": "none"}
_HDR = (16, 18)  # PQ and HLG, in H.273.
_ORIENTATIONS = {0: 1, 90: 8, 180: 3, 270: 6}  # By degrees anticlockwise.
_USUAL_RATE = 25
_CLOCK = re.compile(r"(\d+):(\d+):(\d+\.?\d*)")  # How Matroska tags a track with its length.
_LEAST_WHOLE = 0.9  # A file that ends before this share of its stated length is cut short.


class VideoDecoder(Decoder):
    def __init__(self, content: Content, limit: int) -> None:
        self._data = None if content.path else content.whole()
        self._path, self._limit = content.path, limit
        self._fps: float | None = None
        self._box: Box | None = None
        with self._opened() as (container, stream):
            if (codec := stream.codec_context).color_trc in _HDR:
                raise InputError("it is HDR, which a palette cannot hold")
            self._rate = float(stream.average_rate or stream.guessed_rate or _USUAL_RATE)
            self._seconds = float((stream.duration or 0) * stream.time_base)
            if not self._seconds and (stated := _CLOCK.match(stream.metadata.get("DURATION", ""))):
                self._seconds = float(np.dot(list(map(float, stated.groups())), (3600, 60, 1)))
            if not self._seconds and len(container.streams) == 1:  # Sound may last longer.
                self._seconds = (container.duration or 0) / 1e6
            seconds = self._seconds or (container.duration or 0) / 1e6
            count = max(2, stream.frames or math.ceil(seconds * self._rate))
            check_size(pixels := codec.width * codec.height * count, limit)
        self.header = Header("video", pixels, count, lossy=True)

    @contextlib.contextmanager
    def _opened(self) -> Iterator[tuple[Any, Any]]:
        try:
            import av
        except ImportError:
            raise InputError("it is a video, which needs the video extra: pip install av") from None
        with (
            self._path.open("rb") if self._path else io.BytesIO(self._data or b"") as file,
            av.open(file, "r", container_options=_OPTIONS) as container,
        ):
            if not container.streams.video:
                raise InputError("it has no picture")
            yield container, container.streams.video[0]

    def hint(self, fps: float | None, box: Box | None) -> None:
        self._fps, self._box = fps, box

    def decode(self, page: int, jobs: int) -> Decoded:
        with self._opened() as (container, stream):
            if (first := next(container.decode(stream), None)) is None:
                raise InputError("it has no picture")
            orientation = _ORIENTATIONS.get(round(first.rotation) % 360, 1)
            size = round(first.width * (stream.sample_aspect_ratio or Fraction(1))), first.height
        turn = -1 if orientation >= 5 else 1
        fitted = fitted_size(size[::turn], self._box)[::turn]
        return Decoded(Description(orientation), self._frames(fitted, jobs), Timing((), 0))

    def _frames(self, size: tuple[int, ...], jobs: int) -> Iterator[Frame]:
        with self._opened() as (container, stream):
            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", jobs
            frames = self._timed(container.decode(stream))
            for frame, delay in resampled(frames, self._fps) if self._fps else frames:
                levels = frame.to_ndarray(
                    width=size[0], height=size[1], format="rgba", interpolation="BICUBIC"
                )
                yield Frame(pack(np.asarray(levels)), delay)

    def _timed(self, frames: Iterator[Any]) -> Iterator[tuple[Any, float]]:
        last, usual, length, pixels = next(frames), 1 / self._rate, 0.0, 0
        for frame in frames:
            check_size(pixels := pixels + frame.width * frame.height, self._limit)
            known = frame.time is not None and last.time is not None and frame.time > last.time
            length += (seconds := frame.time - last.time if known else usual)
            yield last, 1000 * seconds
            last = frame
        seconds = float((last.duration or 0) * (last.time_base or 0)) or usual
        if max(length, last.time or 0) + seconds < _LEAST_WHOLE * self._seconds - 1:
            raise InputError(f"it is cut short, at {length:.1f} of {self._seconds:.1f} seconds")
        yield last, 1000 * seconds
