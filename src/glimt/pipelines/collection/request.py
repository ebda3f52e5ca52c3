"""All that a run is asked to do, checked before any file is touched."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from glimt.io.colmap.file import check_ownership
from glimt.io.images.files import image_format
from glimt.pipelines.collection.folders import PICTURE_ENDING
from glimt.pipelines.collection.mapping import check_models_folder
from glimt.pipelines.collection.selection import Selection
from glimt.pipelines.collection.settings import PairSettings, PhotoSettings
from glimt.runtime.device import Device
from glimt.util import arguments
from glimt.util.files import check_folder_for


@dataclass(frozen=True, kw_only=True)
class Request:
    source: Path
    from_video: bool
    database: Path
    for_photos: PhotoSettings
    for_pairs: PairSettings
    selection: Selection
    frame_step: int
    frames: Path | None
    update: bool
    picture: Path | None
    models: Path | None
    workers: int | None
    scheduler: Any
    device: Device | str | None

    def __post_init__(self) -> None:
        vars(self)["frame_step"] = arguments.integer("frame_step", self.frame_step, 1)
        if self.workers is not None:
            vars(self)["workers"] = arguments.integer("workers", self.workers, 1, 256)
            if self.scheduler is not None:
                raise ValueError(
                    "give workers to start a cluster or a scheduler to use one, not both"
                )
        self.source.stat()
        if not self.from_video:
            if not self.source.is_dir():
                raise ValueError(f"{self.source} is neither a folder of photos nor a video")
            if self.frame_step != 1 or self.frames is not None:
                raise ValueError(f"frame_step and frames are for a video, and {self.source} is not")
        outputs = [p for p in (self.database, self.picture, self.models, self.frames) if p]
        for path in outputs:
            check_folder_for(path)
        inputs = [p for p in (self.source, self.selection.pair_list) if p and not p.is_dir()]
        places = [path.resolve() for path in (*inputs, *outputs)]
        for place in places:
            if places.count(place) > 1:
                raise ValueError(f"{place} is named twice: each output needs a name of its own")
        check_ownership(self.database)
        if self.models is not None:
            check_models_folder(self.models)
        if self.picture is not None:
            self._check_picture(self.picture)

    @property
    def folder(self) -> Path:
        """Of the photos, or for the video's frames."""
        if not self.from_video:
            return self.source
        return self.frames or self.database.with_name(f"{self.source.stem}-frames")

    def _check_picture(self, picture: Path) -> None:
        image_format(picture)
        is_among_photos = any(
            place.is_relative_to(self.folder.resolve())
            for place in (picture.resolve(), picture.parent.resolve())
        )
        if is_among_photos and not picture.name.endswith(PICTURE_ENDING):
            raise ValueError(
                f"{picture} would count as one of the photos: put it elsewhere, or end its name "
                f"with {PICTURE_ENDING}"
            )
