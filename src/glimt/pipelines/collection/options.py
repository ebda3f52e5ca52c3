"""All that the front end is asked to do, checked before any file is touched."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from glimt.io.video.clips import is_video
from glimt.pipelines.collection.selection import Selection
from glimt.pipelines.collection.settings import PairSettings, PhotoSettings
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device
from glimt.util import arguments
from glimt.util.files import check_folder_for


@dataclass(frozen=True, kw_only=True)
class FrontEndOptions:
    """`glimt.build_colmap_database` describes most of these."""

    source: Path  # a folder of photos, or a video
    database: Path | None = None  # None keeps everything in memory
    for_photos: PhotoSettings = field(default_factory=PhotoSettings)
    for_pairs: PairSettings = field(default_factory=PairSettings)
    selection: Selection = field(default_factory=Selection)
    masks: Path | None = None
    frame_step: int | None = 1  # None chooses keyframes
    frames: Path | None = None  # a video needs this or a database
    update: bool = False
    sensor_table: bool = True  # with a database, consult pycolmap's where EXIF lacks the sensor
    workers: int | None = None
    scheduler: Any = None
    device: Device | str | None = None
    from_video: bool = field(init=False)

    def __post_init__(self) -> None:
        if self.frame_step is not None:
            vars(self)["frame_step"] = arguments.integer("frame_step", self.frame_step, 1)
        if self.workers is not None:
            vars(self)["workers"] = arguments.integer("workers", self.workers, 1, 256)
            if self.scheduler is not None:
                raise ValueError(
                    "give workers to start a cluster or a scheduler to use one, not both"
                )
        self.source.stat()
        vars(self)["from_video"] = not self.source.is_dir()
        if self.from_video:
            if not is_video(self.source, has_size=False):
                raise ValueError(f"{self.source} is neither a folder of photos nor a video")
            vars(self)["for_photos"] = dataclasses.replace(self.for_photos, single_camera=True)
        elif self.frame_step not in (1, None) or self.frames is not None:
            raise ValueError(f"frame_step and frames are for a video, and {self.source} is not")
        if self.selection.pair_list is not None:
            self.selection.pair_list.stat()
        if self.masks is not None and self.masks.samefile(self.source):
            raise ValueError(f"the masks need a folder of their own, not {self.source}")

    @property
    def folder(self) -> Path:
        """Of the photos, or for the video's frames."""
        if not self.from_video:
            return self.source
        if self.frames is not None:
            return self.frames
        if self.database is None:
            raise ValueError(f"the frames of {self.source} need a folder: give frames=")
        return self.database.with_name(f"{self.source.stem}-frames")

    def local_device(self) -> Device:
        """For the work that stays in this process. A scheduler's `device` need not exist here."""
        return get_device(self.device if self.scheduler is None else None)

    def check_outputs(self, others: Iterable[Path | None]) -> None:
        """The front end's outputs, and a caller's, can be written and have names of their own."""
        outputs = [path for path in (self.database, self.frames, *others) if path]
        for path in outputs:
            check_folder_for(path)
        given = self.source, self.selection.pair_list, self.masks
        inputs = [path for path in given if path and not path.is_dir()]
        places = [path.resolve() for path in (*inputs, *outputs)]
        for place in places:
            if places.count(place) > 1:
                raise ValueError(f"{place} is named twice: each output needs a name of its own")
