"""The folder of results: whose it is, and replacing an earlier run's all at once.

A hidden record lists each file that glimt wrote, with its size or its digest. Only those, and what
loaders have cached of them, are ever removed.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from glimt.pipelines.collection.folders import SCENE_RECORD
from glimt.util.files import (
    check_folder_for,
    errors_naming,
    file_digest,
    locked,
    rename,
    replacing,
    temporary_in,
)

REPORT = "report.json"

_FORMAT = 1
_RESULT = re.compile(
    r"(images|masks)(_[248](_png)?)?|sparse|unrectified|transforms\.json|points\.ply|report\.json"
    r"|scene(_\d+)?\.png"
)
# What gsplat and 3D Gaussian Splatting derive from the results. They would use it unchecked.
_CACHE = re.compile(r"images_[248]_png/.*|sparse/\d+/points3D\.ply")
_SYSTEM_FILE = re.compile(r"\..*|Thumbs\.db|desktop\.ini")
_UNFINISHED = ".glimt-*.part"

Record = dict[str, list[int | str]]  # each file's path, and the sizes or digests that it may have


@contextmanager
def replacing_scene(
    folder: Path, inputs: Iterable[Path | None], companions: Iterable[Path | None]
) -> Iterator[Path]:
    """An empty folder, whose entries take the place of `folder`'s results if the block succeeds.

    `companions` are the run's other outputs, which may lie in `folder` already.
    """
    _check_place(folder, [*filter(None, inputs)], companions := [*filter(None, companions)])
    new = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    check_folder_for(folder)
    with ExitStack() as stack:
        stack.enter_context(locked(folder))
        stack.callback(_leave_no_trace, folder, new)
        if not (folder / SCENE_RECORD).exists():
            _check_is_free(folder, companions)
            _write_record(folder, {})
        _check_results_are_ours(folder)
        for left_by_a_kill in folder.glob(_UNFINISHED):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        draft = stack.enter_context(temporary_in(folder))
        draft.mkdir()
        with errors_naming(folder, draft):
            yield draft
        _adopt(draft, folder, stack.enter_context(temporary_in(folder)))


def _check_place(folder: Path, inputs: list[Path], companions: list[Path]) -> None:
    if os.path.lexists(folder) and not folder.is_dir():
        raise ValueError(f"{folder} is a file; the results need a folder")
    for path in *inputs, *companions:
        if path.resolve().is_relative_to(folder.resolve()):
            within = path.resolve().relative_to(folder.resolve()).parts
            if not within or _RESULT.fullmatch(within[0]):
                raise ValueError(f"the results in {folder} would replace {path}: choose another")


def _check_is_free(folder: Path, companions: list[Path]) -> None:
    own = [path.name for path in companions if path.resolve().parent == folder.resolve()]
    for name in sorted(os.listdir(folder)):
        if not (_SYSTEM_FILE.fullmatch(name) or name.startswith(tuple(own))):
            raise ValueError(
                f"{folder} holds {name}, and is not a folder that glimt made: choose a new or an "
                "empty one"
            )


def _check_results_are_ours(folder: Path) -> Record:
    record = _read_record(folder)
    for name in _result_files(folder):
        if not _CACHE.fullmatch(name) and _signature(folder / name) not in record.get(name, ()):
            raise ValueError(
                f"{folder / name} is not as glimt wrote it, and would be lost: move it away, or "
                "choose another folder"
            )
    return record


def _adopt(draft: Path, folder: Path, trash: Path) -> None:
    """The report leaves first and comes last, so a folder that has one is whole."""
    old = _check_results_are_ours(folder)  # again, since hours may have passed
    new: Record = {name: [_signature(draft / name)] for name in _result_files(draft)}
    _write_record(folder, {name: old.get(name, []) + new.get(name, []) for name in old | new})
    trash.mkdir()
    moves = [
        *((path, trash / path.name) for path in reversed(_results(folder))),
        *((path, folder / path.name) for path in _results(draft)),
    ]
    done = 0
    try:
        for source, target in moves:
            rename(source, target)
            done += 1
    except BaseException:
        # A stop may fall between a move and its count.
        for source, target in reversed(moves[: done + 1]):
            if os.path.lexists(target) and not os.path.lexists(source):
                rename(target, source)
        raise
    _write_record(folder, new)


def _leave_no_trace(folder: Path, new: list[Path]) -> None:
    """Of a first run that failed."""
    with suppress(OSError, ValueError):
        if os.listdir(folder) == [SCENE_RECORD] and not _read_record(folder):
            (folder / SCENE_RECORD).unlink()
        for path in new:
            path.rmdir()


def _results(folder: Path) -> list[Path]:
    """With the report last."""
    names = filter(_RESULT.fullmatch, os.listdir(folder))
    return [folder / name for name in sorted(names, key=lambda name: (name == REPORT, name))]


def _result_files(folder: Path) -> Iterator[str]:
    for entry in _results(folder):
        for path in (entry, *entry.rglob("*")) if not entry.is_symlink() else (entry,):
            if (path.is_symlink() or not path.is_dir()) and not _SYSTEM_FILE.fullmatch(path.name):
                yield path.relative_to(folder).as_posix()


def _signature(path: Path) -> int | str:
    """A picture's size, since they are many. Any other file's digest: an edit may keep its size."""
    if path.is_symlink():
        return "link"
    return path.stat().st_size if path.suffix in (".jpg", ".png") else file_digest(path)


def _read_record(folder: Path) -> Record:
    try:
        record = json.loads((folder / SCENE_RECORD).read_bytes())
        if record["format"] == _FORMAT:
            return {name: list(signatures) for name, signatures in record["files"].items()}
    except (AttributeError, KeyError, TypeError, ValueError):
        pass
    raise ValueError(
        f"{folder / SCENE_RECORD} is damaged, or of a later version of glimt: choose another folder"
    )


def _write_record(folder: Path, files: Record) -> None:
    with replacing(folder / SCENE_RECORD) as file:
        file.write(json.dumps({"format": _FORMAT, "files": files}).encode())
