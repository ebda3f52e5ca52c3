"""The folder for the results of `track` and `scan`, which holds one run's at a time."""

import errno
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from glimt.io.rgbd.sequences import RGBDSequence
from glimt.util.files import locked, replacing_together

FILES = TRAJECTORY, CLOUD, TRAJECTORY_PICTURE, CLOUD_PICTURE, REPORT = (
    "trajectory.txt",
    "cloud.ply",
    "trajectory.png",
    "cloud.png",
    "report.json",
)
MESH, MESH_PICTURE, MAP = "mesh.ply", "mesh.png", "map.npz"
MODEL, TRANSFORMS, POINTS = "sparse/0", "transforms.json", "points.ply"
_EXPORTED = "images", "images_2", "images_4", "images_8", "sparse", TRANSFORMS, POINTS
_OPTIONAL = re.compile(
    r"mesh\.(ply|png)|map\.npz|transforms\.json|points\.ply|images(_\d)?/\d+\.jpg|sparse/0/\w+\.bin"
)
# What gsplat and 3D Gaussian Splatting derive from an export. They would use it unchecked.
_CACHES = "images_[248]_png/*.png", "sparse/0/points3D.ply"


def keyframe_name(frame: int) -> str:
    return f"{frame:06}.jpg"


def has_results(folder: Path) -> bool:
    return any((folder / name).exists() for name in FILES)


def files_in(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def check_folder(
    out: Path, recording: RGBDSequence, inputs: Iterable[Path | None], *, colmap: bool
) -> None:
    """Refuse, before any work, a folder whose results would replace what is not theirs."""
    existing = next(path for path in (out, *out.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise NotADirectoryError(errno.ENOTDIR, "--out must be a folder", os.fspath(existing))
    if not os.access(existing, os.W_OK):
        raise PermissionError(errno.EACCES, "it cannot be written to", os.fspath(existing))
    homes = {path.parent.resolve() for path in recording.files[0][1:3]}
    if recording.layout in ("folders", "replica") and out.resolve() in homes:
        raise ValueError(f"--out {out} holds the recording's images: choose another folder")
    earlier = _earlier_files(out)
    replaced = {(out / name).resolve() for name in (*FILES, *earlier)}
    for path in filter(None, (recording.folder / "groundtruth.txt", *inputs)):
        is_linked = (
            (out / TRAJECTORY).exists() and path.exists() and path.samefile(out / TRAJECTORY)
        )
        if is_linked or path.resolve() in replaced:
            raise ValueError(
                f"{path} is an input, and the results in {out} would replace it: "
                "choose another folder for --out"
            )
    if not colmap:
        return
    if out.resolve() == recording.folder.resolve():
        raise ValueError(f"--colmap would mix its images with the recording's in {out}")
    for entry in (out / name for name in _EXPORTED):
        for path in (entry, *entry.rglob("[!.]*")):
            if path.is_file() and path.relative_to(out).as_posix() not in earlier:
                raise ValueError(
                    f"{path} is not from an earlier run, and is in the way of --colmap: move it, "
                    "or choose another folder for --out"
                )


@contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Makes and locks the folder. A new one that stays empty is removed again."""
    new = [path for path in (out, *out.parents) if not path.exists()]
    out.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.callback(_remove_empty, new)
        stack.enter_context(locked(out))
        yield


@contextmanager
def replacing_results(folder: Path) -> Iterator[Path]:
    """As `replacing_together`. The earlier run's other files go, as they are in another world."""
    earlier = _earlier_files(folder)
    with replacing_together(folder, earlier) as staging:
        yield staging
    emptied = {parent for name in earlier for parent in Path(name).parents[:-1]}
    _remove_empty(folder / name for name in sorted(emptied, reverse=True))


def _earlier_files(folder: Path) -> set[str]:
    """Those beyond `FILES` that the folder's report lists."""
    try:
        listed = json.loads((folder / REPORT).read_bytes())["outputs"]
        names = set(filter(_OPTIONAL.fullmatch, listed))
    except (OSError, LookupError, TypeError, ValueError):
        return set()
    caches = [path for pattern in _CACHES if TRANSFORMS in names for path in folder.glob(pattern)]
    return names | {path.relative_to(folder).as_posix() for path in caches}


def _remove_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()
