"""Any one frame of a video, as it is stored: not turned, and with those that an edit list hides."""

import bisect
import threading
import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from glimt.io.video.containers import opened

_AS_STORED = {"ignore_editlist": "1"}


class VideoFrames:
    """Reading on is quick. Any other frame is decoded from a key frame. Threads take turns."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        with opened(str(path), _AS_STORED) as (container, stream):
            whole = (p for p in container.demux(stream) if p.size and not p.is_corrupt)
            packets = sorted((packet.pts, packet.is_keyframe) for packet in whole)
        self._times = [time for time, _ in packets]
        self._keys = [0, *(number for number, (_, is_key) in enumerate(packets) if is_key)]
        self._open = ExitStack()
        weakref.finalize(self, self._open.close)
        self._file: tuple[Any, Any] | None = None
        self._frames: Iterator[Any] = iter(())
        self._next: int | None = None  # the frame that `_frames` gives next

    def __len__(self) -> int:
        return len(self._times)

    def read(self, number: int) -> NDArray[Any]:
        """RGB."""
        import av

        key = self._keys[bisect.bisect_right(self._keys, number) - 1]
        with self._lock:
            is_ahead, self._next = self._next is not None and key <= self._next <= number, None
            try:
                if not is_ahead:
                    self._seek(key)
                frame = next((f for f in self._frames if f.pts >= self._times[number]), None)
            except av.FFmpegError:
                frame = None
            if frame is None or frame.pts != self._times[number]:
                raise ValueError(f"{self._path} is damaged or cut short at frame {number}")
            self._next = number + 1
            pixels: NDArray[Any] = frame.to_ndarray(format="rgb24")
        return pixels

    def _seek(self, key: int) -> None:
        if self._file is None:
            self._file = self._open.enter_context(opened(str(self._path), _AS_STORED))
            self._file[1].codec_context.thread_type = "AUTO"
        container, stream = self._file
        container.seek(self._times[key], stream=stream)
        self._frames = container.decode(stream)
