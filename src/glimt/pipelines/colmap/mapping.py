"""A mapper's models, in a folder that remembers what they were made from."""

import hashlib
import json
import shutil
import warnings
from pathlib import Path

import numpy as np

from glimt.io.colmap.database import Database
from glimt.io.colmap.file import FORMAT
from glimt.io.colmap.library import pycolmap, quiet
from glimt.pipelines.collection.front_end import FrontEnd
from glimt.pipelines.colmap import mappers
from glimt.pipelines.colmap.report import SparseModel
from glimt.util.files import file_digest, locked, rename, replacing

_MAPPERS = {
    "incremental": mappers.incremental,
    "global": mappers.glomap,
    "glimt": mappers.glimt_mapper,
}
MAPPERS = tuple(_MAPPERS)
_RECORD = ".glimt.json"  # what the folder's models were made from, and their files' digests
_DRAFT = ".glimt-part"


def check_models_folder(folder: Path) -> None:
    """Models that were refined or replaced since glimt wrote them are no longer glimt's."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; the models need a folder")
    ours = _record(folder).get("files", [])
    for path in _model_files(folder):
        if file_digest(path) not in ours:
            raise ValueError(f"{path} is not of a model that glimt wrote: choose another folder")


def map_photos(front_end: FrontEnd, folder: Path, mapper: str) -> tuple[SparseModel, ...]:
    database = front_end.database
    assert database is not None
    folder.mkdir(exist_ok=True)
    with locked(folder), quiet():
        check_models_folder(folder)
        source, record = _source_of(database), _record(folder)
        source += "" if mapper == "incremental" else f" {mapper}"
        present = sorted(map(file_digest, _model_files(folder)))
        if record.get("source") != source or record.get("files") != present:
            draft = folder / _DRAFT
            database.check_not_open_elsewhere()
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                _MAPPERS[mapper](front_end, database, draft)
                if present and not _models(draft):
                    message = f"{folder} keeps an earlier run's models, since this one made none"
                    warnings.warn(message, stacklevel=2)
                    return ()
                _adopt(draft, folder, source, present)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
        return _largest_first(folder)


def _adopt(draft: Path, folder: Path, source: str, present: list[str]) -> None:
    """The draft's models take the place of the folder's."""
    check_models_folder(folder)  # hours may have passed
    # The mapper's first model can be a false start, and whatever follows reads only 0.
    summaries, made = _largest_first(draft), sorted(map(file_digest, _model_files(draft)))
    _write_record(folder, None, present + made)
    for model in _models(folder):
        shutil.rmtree(model)
    for number, summary in enumerate(summaries):
        rename(summary.folder, folder / str(number))
    _write_record(folder, source, made)


def _source_of(database: Database) -> str:
    """A digest of what the mapper reads. People do put their own calibration into the cameras."""
    state, stored, fingerprints = database.state(), database.photos(), database.fingerprints()
    photos = [(name, photo.image_id, fingerprints[name].digest) for name, photo in stored.items()]
    with database.reading() as sql:
        query = "SELECT cameras.* FROM images JOIN cameras USING (camera_id) ORDER BY image_id"
        cameras = sql.execute(query).fetchall()
    facts = repr([state["photos"], state["pairs"], photos, cameras]).encode()
    return hashlib.sha256(facts + np.concatenate(database.pairs()).tobytes()).hexdigest()


def _largest_first(folder: Path) -> tuple[SparseModel, ...]:
    return tuple(sorted(map(_summary, _models(folder)), key=lambda model: -model.photos))


def _summary(folder: Path) -> SparseModel:
    model = pycolmap().Reconstruction(folder)
    error = model.compute_mean_reprojection_error()
    return SparseModel(folder, model.num_reg_images(), model.num_points3D(), error)


def _models(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.name.isdecimal())


def _model_files(folder: Path) -> list[Path]:
    paths = (path for model in _models(folder) for path in (model, *model.rglob("*")))
    return [path for path in paths if path.is_file()]


def _record(folder: Path) -> dict[str, list[str] | str]:
    try:
        record = json.loads((folder / _RECORD).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return record if isinstance(record, dict) and record.get("format") == FORMAT else {}


def _write_record(folder: Path, source: str | None, files: list[str]) -> None:
    with replacing(folder / _RECORD) as file:
        file.write(json.dumps({"format": FORMAT, "source": source, "files": files}).encode())
