"""`read_reconstruction` and `write_reconstruction`."""

import dataclasses
import errno
import os
import warnings
from collections import Counter
from pathlib import Path
from typing import Literal

from glimt.geometry.reconstruction import Reconstruction, checked_reconstruction
from glimt.io.clouds.files import write_cloud
from glimt.io.colmap.model.tables import TABLES, encoded_tables, read_tables
from glimt.io.reconstructions.transforms import encoded_transforms, read_transforms
from glimt.runtime.device import Device
from glimt.util import arguments
from glimt.util.files import PathLike, replacing, replacing_together

_SUFFIXES = {"binary": ".bin", "text": ".txt"}  # COLMAP prefers the first
_RIG_FILES = [table + suffix for table in ("rigs", "frames") for suffix in _SUFFIXES.values()]


def read_reconstruction(path: PathLike) -> Reconstruction:
    """Read a sparse model of COLMAP 3 or 4, binary or text, or nerfstudio's ``transforms.json``.

    Cameras, photos and points come in the order of their ids. Keypoints that belong to no point
    are not kept, and a rig's photos each get their own pose. A ``transforms.json`` has no
    observations, and has points only if it names a cloud.

    Parameters
    ----------
    path : str or Path
        The model's folder, or a file of it; or a folder above, with one model in ``sparse``.

    Raises
    ------
    OSError
        If there is no model, or a file cannot be opened.
    ValueError
        If a file is damaged, or has a camera model that glimt lacks.
    """
    found = _model_file(Path(path))
    if found.suffix.lower() == ".json":
        return read_transforms(found)
    return read_tables(found.parent, found.suffix)


def write_reconstruction(
    path: PathLike,
    reconstruction: Reconstruction,
    *,
    format: Literal["binary", "text"] = "binary",
    images: str = "images",
    device: Device | str | None = None,
) -> None:
    """Write a model, whole or not at all, for COLMAP 3 and 4 or for nerfstudio.

    Parameters
    ----------
    path : str or Path
        A folder for COLMAP's model. It is made if need be, and a model in it is replaced, in both
        formats if it has the other. Or ``NAME.json``, whose points go beside it in ``NAME.ply``.
    reconstruction : Reconstruction
        Without `names`, photos are numbered. Without `sizes`, a warning says that each principal
        point is taken for the middle of its image.
    format : {"binary", "text"}
        Of COLMAP's model. Neither loses a digit.
    images : str
        For ``.json``: the photos' folder, from the file's.
    device : Device or str, optional
        Computes each point's mean error, which COLMAP's model holds.
    """
    arguments.choice("format", format, tuple(_SUFFIXES))
    target = Path(path)
    model = _with_names_and_sizes(checked_reconstruction("reconstruction", reconstruction))
    if target.suffix.lower() == ".json":
        cloud = f"{target.stem}.ply" if len(model.points) else None
        contents = {target.name: encoded_transforms(model, os.fspath(images), cloud)}
        _write_together(target.parent, contents, model, cloud)
        return
    if target.is_file() or target.suffix.lower() in (".bin", ".txt", ".ply"):
        raise ValueError(f"{target} must be a folder for COLMAP's three files, or end in .json")
    errors, contents = model.reprojection_errors(device=device), {}
    for kind, suffix in _SUFFIXES.items():
        if kind == format or _has_model(target, suffix):
            _check_names(model, kind)
            contents |= encoded_tables(model, errors, suffix)
    _write_together(target, contents, model, None)


def _write_together(
    folder: Path, contents: dict[str, bytes], model: Reconstruction, cloud: str | None
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    # COLMAP 4 would take its poses from an older model's rigs and frames.
    with replacing_together(folder, _RIG_FILES if len(contents) > 1 else ()) as staging:
        for name, data in contents.items():
            with replacing(staging / name) as file:
                file.write(data)
        if cloud:
            write_cloud(staging / cloud, model.points, colors=model.colors)


def _has_model(folder: Path, suffix: str) -> bool:
    return all((folder / (table + suffix)).is_file() for table in TABLES[:2])


def _model_file(path: Path) -> Path:
    """A .json, or one of the three files of a COLMAP model."""
    if not path.is_dir():
        path.stat()
        is_table = path.stem in TABLES and path.suffix in _SUFFIXES.values()
        if not is_table and path.suffix.lower() != ".json":
            raise ValueError(f"{path} must be the folder of a COLMAP model, or a .json file")
        return path
    for pattern in ".", "sparse", "[0-9]*", "sparse/[0-9]*":
        folders = sorted(path.glob(pattern)) if "*" in pattern else [path / pattern]
        for suffix in _SUFFIXES.values():
            found = [folder for folder in folders if _has_model(folder, suffix)]
            if len(found) > 1:
                raise ValueError(
                    f"{path} has several models: choose {' or '.join(map(str, found))}"
                )
            if found:
                return found[0] / f"cameras{suffix}"
    if (path / "transforms.json").is_file():
        return path / "transforms.json"
    cause = "it has no model: cameras, images and points3D as .bin or .txt, or transforms.json"
    raise FileNotFoundError(errno.ENOENT, cause, os.fspath(path))


def _with_names_and_sizes(model: Reconstruction) -> Reconstruction:
    names, sizes = model.names, model.sizes
    if names is None:
        names = [f"{photo:06}.jpg" for photo in range(len(model.camera_of))]
    if sizes is None:
        sizes = [(max(round(2 * c.cy + 1), 1), max(round(2 * c.cx + 1), 1)) for c in model.cameras]
        warnings.warn(
            "the reconstruction has no sizes, so each principal point is taken for the middle of "
            "its image",
            stacklevel=3,
        )
    return dataclasses.replace(model, names=names, sizes=sizes)


def _check_names(model: Reconstruction, kind: str) -> None:
    for name, count in Counter(model.names).items():
        is_one_line = name == name.strip() and len(name.splitlines()) == 1
        if count > 1:
            raise ValueError(f"{count} photos are named {name!r}; COLMAP needs distinct names")
        if "\0" in name or (kind == "text" and not is_one_line):
            raise ValueError(f"COLMAP's {kind} model cannot hold the name {name!r}")
    if kind == "text" and (spaced := [name for name in model.names or () if " " in name]):
        warnings.warn(
            f"COLMAP reads a name in a text model only up to its first space, as in {spaced[0]!r}: "
            "write the binary one for it",
            stacklevel=3,
        )
