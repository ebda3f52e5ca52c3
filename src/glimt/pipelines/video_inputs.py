"""The videos among a job's inputs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from glimt.io.video.clips import is_raw, is_video

if TYPE_CHECKING:
    from glimt.runtime.device import Device


class VideoOptions(NamedTuple):
    size: tuple[int, int] | None = None  # of raw YUV, as is the format
    format: str | None = None
    decoder: str = "auto"
    size_flag: str = "--size"  # as errors name it

    def is_video(self, path: Path) -> bool:
        return is_video(path, has_size=self.size is not None)

    def is_raw(self, path: Path) -> bool:
        return is_raw(path, has_size=self.size is not None)

    def check_used(self, paths: Iterable[Path]) -> None:
        if (self.size or self.format) and not any(map(self.is_raw, paths)):
            raise ValueError(f"{self.size_flag} and --format are for raw YUV, and no input is that")

    def raw_layout(self, path: Path) -> tuple[tuple[int, int] | None, str | None]:
        """The size and format to open `path` with."""
        if not self.is_raw(path):
            return None, None
        if self.size is None:
            remedy = f"give {self.size_flag} WIDTHxHEIGHT"
            raise ValueError(f"{path} is raw YUV, which has no header: {remedy}")
        return self.size, self.format

    def frames(self, path: Path, numbers: range, device: Device) -> Iterator[tuple[int, Any]]:
        """The RGB frames of these numbers that exist, of which there must be one."""
        from glimt.io.video.reading import read_video

        size, format = self.raw_layout(path)
        span = {"start": numbers.start, "stop": numbers.stop, "step": numbers.step}
        options: dict[str, Any] = {"size": size, "format": format, "decoder": self.decoder, **span}
        number = None
        for number, frame in zip(numbers, read_video(path, **options, device=device), strict=False):
            yield number, frame
        if number is None:
            raise no_such_frame(path, numbers.start)


def no_such_frame(path: Path, number: int) -> ValueError:
    return ValueError(f"{path} has no frame {number}; frames are counted from 0")
