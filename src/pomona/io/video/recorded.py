"""Sources with an end, whose frames all come."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import av

from pomona.core.frame import Frame
from pomona.errors import PomonaError, warn_passed_over
from pomona.io.inputs import Source, frames_in, name_sources, read_ahead
from pomona.io.video.containers import MAX_FRAME_PIXELS, safe_cause
from pomona.io.video.display import Display
from pomona.io.video.video import DecodedVideo, Video

_TIMED_FORMATS = ("mov", "matroska")  # the others only estimate their duration
_LEAST_LOSS_SECONDS = 0.3


class RecordedVideo(DecodedVideo):
    """A video file, here or behind an address."""

    def __init__(self, name: str, container: Any, download: ExitStack | None = None) -> None:
        super().__init__(name, container)
        self._download = download
        self._stream = container.streams.best("video")
        self._stream.codec_context.thread_type = "AUTO"
        self.expected = self._stream.frames

    def close(self) -> None:
        self._container.close()
        if self._download:
            self._download.close()

    def __iter__(self) -> Iterator[Frame]:
        display = Display(self._stream)
        step = 1 / float(self._stream.guessed_rate or 25)
        start = None
        time_s = -math.inf
        try:
            for number, frame in enumerate(self._decoded()):
                self.arrived = time.perf_counter()
                # Where a file has no times, or they start again, they go on at its frame rate.
                if start is None or frame.time is None or frame.time - start <= time_s:
                    start = (frame.time or 0) - max(time_s + step, 0)
                time_s = (frame.time or 0) - start
                self.position = number + self.dropped_frames
                yield Frame(display.image_of(frame), time_s)
        except (av.FFmpegError, PomonaError) as error:
            raise PomonaError(
                f"{self.name}: cannot be read past {max(time_s, 0):.1f} s ({safe_cause(error)})"
            ) from None
        if self._stopped.is_set():
            return
        if start is None:
            raise PomonaError(
                f"{self.name}: holds no frame that can be read, of at most {MAX_FRAME_PIXELS // 10**6} megapixels"
            )
        if self._container.format.name.startswith(_TIMED_FORMATS):
            stated_s = (self._container.duration or 0) / av.time_base
            if self._end_s < stated_s - max(_LEAST_LOSS_SECONDS, 3 * step):
                raise PomonaError(f"{self.name}: is cut short, at {self._end_s:.1f} of {stated_s:.1f} s")


class FolderVideo(Video):
    """The photos right inside a folder, in natural order. Those with transparency come as RGBA."""

    def __init__(self, folder: Path, fps: float, sources: Sequence[Source] | None = None) -> None:
        super().__init__(str(folder))
        self._fps = fps
        self.sources = name_sources(frames_in(folder), folder) if sources is None else sources
        self.expected = len(self.sources)

    def __iter__(self) -> Iterator[Frame]:
        shape = None
        for number, source in enumerate(read_ahead(self.sources)):
            if self._stopped.is_set():
                return
            try:
                image = source.read()
            except PomonaError as error:
                self.dropped_frames += 1
                warn_passed_over([str(error)], "a frame")
                continue
            shape = shape or image.shape[:2]
            if image.shape[:2] != shape:
                raise PomonaError(
                    f"{self.name}: {source.name} has {image.shape[1]}x{image.shape[0]} pixels, "
                    f"but the frames before it {shape[1]}x{shape[0]}"
                )
            self.arrived = time.perf_counter()
            self.position = number
            yield Frame(image, number / self._fps)
        if shape is None:
            raise PomonaError(f"{self.name}: holds no frame that can be read")
