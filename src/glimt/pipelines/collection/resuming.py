"""Reconciling an earlier job's database with the photos and the settings of this one.

Finding out what differs changes nothing. `Update.apply` then removes what is outdated, in one
transaction, and is called only once nothing is left that could make the job refuse.
"""

import math
import os
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from glimt.io.colmap.database import Database
from glimt.io.colmap.library import sensor_width
from glimt.io.colmap.records import CameraRecord
from glimt.io.fingerprints import Fingerprint, fingerprint_of
from glimt.io.images.photo_tags import PhotoTags
from glimt.io.images.photos import read_photo
from glimt.pipelines.collection.cameras import camera_of
from glimt.pipelines.collection.folders import Collection
from glimt.pipelines.collection.options import FrontEndOptions
from glimt.pipelines.collection.progress import Meter
from glimt.pipelines.collection.retrieval import forget_lists_with
from glimt.util.read_ahead import read_ahead
from glimt.util.threads import cores

_PHOTOS_PER_TASK = 32


@dataclass(frozen=True, kw_only=True)
class Update:
    database: Database
    folder: Path
    state: dict[str, Any]  # the entries that change
    gone: list[str]
    to_redo: list[str]
    stamps: dict[str, str]  # of photos that were only copied
    kept: set[str]

    def apply(self) -> None:
        database, stored = self.database, self.database.photos()
        gone, to_redo = ([stored[n].image_id for n in names] for names in (self.gone, self.to_redo))
        with database.writing():
            database.forget_photos(gone, to_redo, self._calibrated() if gone or to_redo else ())
            if "video" in self.state:  # a frame's list depends on which others there are
                database.forget_candidates(database.candidates())
            elif gone or to_redo:
                forget_lists_with(database, gone + to_redo)
            if "pairs" in self.state:
                database.forget_pairs(database.pairs()[0])
            database.restamp(self.stamps)
            for key, value in self.state.items():
                database.set_state(key, value)

    def _calibrated(self) -> set[int]:
        """The cameras that the user has entered or changed."""
        database, written = self.database, self.database.cameras_as_written()
        photo_of = {photo.camera_id: name for name, photo in reversed(database.photos().items())}
        model = database.state()["photos"]["camera_model"]
        calibrated = set()
        for camera_id, camera in database.cameras().items():
            if camera_id in written:
                is_unedited = camera == written[camera_id]
            else:
                name = photo_of.get(camera_id)
                is_unedited = name is not None and _is_from_exif(camera, self.folder / name, model)
            if not is_unedited:
                calibrated.add(camera_id)
        stored = database.photos()
        if kept := sorted(calibrated & {stored[name].camera_id for name in self.to_redo}):
            warnings.warn(
                f"{_some([*map(str, kept)], 'camera')} had been edited in {database.path}: that "
                "calibration is kept",
                stacklevel=2,
            )
        return calibrated


def _is_from_exif(camera: CameraRecord, path: Path, model: str) -> bool:
    """For a camera that the database has no record of. If in doubt, it is the user's."""
    if camera == camera_of(PhotoTags(), camera.size, model):
        return True
    with suppress(ValueError):
        tags = read_photo(path, 64).tags
        # Earlier versions took no notice of the size that EXIF states.
        for reading in tags, tags._replace(stated_size=None):
            for table in None, sensor_width:
                usual = camera_of(reading, camera.size, model, table)
                if usual._replace(params=camera.params) == camera and all(
                    math.isclose(a, b, rel_tol=1e-6)
                    for a, b in zip(usual.params, camera.params, strict=True)
                ):
                    return True
    return False


def _refuse(database: Database, problem: str) -> NoReturn:
    raise ValueError(
        f"{database.path} {problem}: add --update to redo what that affects, "
        "or choose another database"
    )


def check_video(
    database: Database, video: Path, is_same: bool, old_step: int | None, step: int | None
) -> None:
    if not is_same:
        _refuse(database, f"was made from another video than {video} is now")
    if old_step != step:
        _refuse(database, f"was made with frame_step={old_step}, not {step}")


def note_selection(database: Database, selection: Any) -> None:
    """Before any of its pairs is stored. A database that was given several has none on record."""
    before = database.state().get("selection")
    now = selection if before == selection or not len(database.pairs()[0]) else None
    if now != before:
        database.set_state("selection", now)


def forget_unselected_pairs(database: Database, selected: NDArray[np.int64]) -> None:
    """An update drops the pairs that its selection chose only among the earlier photos.

    If the database was ever given another selection, pairs add up instead.
    """
    if database.state().get("selection") is not None:
        database.forget_pairs(np.setdiff1d(database.pairs()[0], selected))


def changed_settings(database: Database, options: FrontEndOptions) -> dict[str, Any]:
    """The entries of the database's state that these options would change."""
    state, stored, known = database.state(), database.photos(), database.fingerprints()
    if foreign := [name for name in stored if name not in known]:
        raise ValueError(
            f"{database.path} holds {_some(foreign)} that another program added: "
            "choose another database"
        )
    wanted = {"photos": vars(options.for_photos), "pairs": vars(options.for_pairs)}
    changed = {part: values for part, values in wanted.items() if state.get(part) != values}
    if changed and stored and not options.update:
        differences = [
            f"{name}={state[part][name]}, not {value}"
            for part, values in changed.items()
            for name, value in values.items()
            if state[part][name] != value
        ]
        _refuse(database, f"was made with {'; '.join(differences)}")
    return changed


def plan_update(
    database: Database, collection: Collection, state: dict[str, Any], update: bool, meter: Meter
) -> Update:
    """`state` has the entries that are to change."""
    stored, present, folder = database.fingerprints(), set(collection.names), collection.folder
    gone = [name for name in stored if name not in present]
    now = _fingerprints(collection, {n: stored[n] for n in stored if n in present}, meter)
    away = [name for name in now if now[name] is None] + _in_missing_folders(folder, gone)
    if away:
        raise ValueError(
            f"{database.path} holds {_some(away)} that cannot be opened in {folder} now: bring "
            "back their disk or, if they are gone for good, remove their links or empty folder"
        )
    if gone and not update:
        _refuse(database, f"holds {_some(gone)} that {folder} does not")
    found = {name: fingerprint for name, fingerprint in now.items() if fingerprint}
    changed = [name for name in found if found[name].digest != stored[name].digest]
    if changed and not update:
        is_masked = any(" + " in f.digest for f in (found[changed[0]], stored[changed[0]]))
        what = "content or mask" if is_masked else "content"
        _refuse(database, f"holds {_some(changed)} whose {what} has changed since")
    to_redo = list(found) if "photos" in state else changed
    if (gone or to_redo) and database.has_rigs():
        raise ValueError(
            f"{database.path} holds rigs that another program set up, which an update would "
            "lose: choose another database"
        )
    kept = found.keys() - {*to_redo, *database.unfinished_photos()}
    return Update(
        database=database,
        folder=folder,
        state=state,
        gone=gone,
        to_redo=to_redo,
        stamps={name: found[name].stamp for name in kept if found[name] != stored[name]},
        kept=kept,
    )


def _fingerprints(
    collection: Collection, known: dict[str, Fingerprint], meter: Meter
) -> dict[str, Fingerprint | None]:
    """None for a file that cannot be opened."""

    def fingerprint(name: str) -> Fingerprint | None:
        with suppress(OSError):
            return fingerprint_of(collection.folder / name, known[name], collection.masks.get(name))
        return None

    names = list(known)
    batches = (names[at : at + _PHOTOS_PER_TASK] for at in range(0, len(names), _PHOTOS_PER_TASK))
    found: dict[str, Fingerprint | None] = {}
    meter.start("Checking photos", len(names))
    for batch in read_ahead(lambda some: {n: fingerprint(n) for n in some}, batches, cores()):
        found |= batch
        meter.advance(len(batch))
    return found


def _in_missing_folders(folder: Path, names: list[str]) -> list[str]:
    """Those below what an absent disk leaves behind: a broken link, or an empty mount point."""

    def is_away(path: Path) -> bool:
        try:
            return not os.listdir(path)
        except OSError:
            return os.path.lexists(path) and not path.is_file()

    parents = {parent for name in names for parent in Path(name).parents}
    away = {parent for parent in parents if is_away(folder / parent)}
    return [name for name in names if not away.isdisjoint(Path(name).parents)]


def _some(names: list[str], thing: str = "photo") -> str:
    listed = ", ".join(names[:3]) + ", ..." * (len(names) > 3)
    return f"{len(names):,} {thing}{'s' * (len(names) > 1)} ({listed})"
