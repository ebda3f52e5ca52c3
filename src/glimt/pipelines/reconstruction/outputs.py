"""The files of a scene, but for the photos' copies. docs/reconstruct.md describes each."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import glimt
from glimt.draw.scene import draw_scene
from glimt.geometry.reconstruction import Reconstruction
from glimt.io.clouds.files import write_cloud
from glimt.io.reconstructions.files import write_reconstruction
from glimt.io.reconstructions.transforms import encoded_transforms
from glimt.pipelines.reconstruction.folder import REPORT
from glimt.pipelines.reconstruction.names import IMAGES, MASKS, mask_name
from glimt.pipelines.reconstruction.report import ReconstructionReport
from glimt.runtime.device import Device
from glimt.util.files import replacing

# Brush takes the model and the photos whose paths sort first, which must be the undistorted ones.
UNRECTIFIED, SPARSE = "unrectified", "sparse"
FRAMES = f"{UNRECTIFIED}/images"
CLOUD, TRANSFORMS = "points.ply", "transforms.json"
_FORMAT, _VERSION = "glimt.reconstruction", 1
_MOST_PICTURES = 10


def mean_error(model: Reconstruction, device: Device) -> float:
    """As COLMAP has it: the mean over the points of each one's mean."""
    errors = model.reprojection_errors(device=device)
    shares = errors / model.track_lengths[model.observed_point]
    return float(shares.sum() / max(len(model.points), 1))


def picture_name(number: int) -> str:
    return f"scene_{number}.png" if number else "scene.png"


def write_models(folder: Path, report: ReconstructionReport, device: Device) -> None:
    for number, model in enumerate(report.models):
        write_reconstruction(folder / UNRECTIFIED / str(number), model, device=device)
    first = report.models[0]
    write_cloud(folder / CLOUD, first.points.astype(np.float32), colors=first.colors)


def write_pictures(folder: Path, report: ReconstructionReport) -> None:
    for number, model in enumerate(report.models[:_MOST_PICTURES]):
        caption = (
            f"{len(model.camera_of):,} of {report.photos:,} photos, {len(model.points):,} points, "
            f"mean error {report.errors[number]:.2f} px"
        )
        is_placed = report.georeferences[number] is not None
        picture = Image.fromarray(draw_scene(model, caption, is_placed))
        with replacing(folder / picture_name(number)) as file:
            picture.save(file, "PNG", compress_level=1)  # the dots hardly compress


def write_undistorted_models(
    folder: Path, models: Sequence[Reconstruction], has_masks: bool, device: Device
) -> None:
    for number, model in enumerate(models):
        write_reconstruction(folder / SPARSE / str(number), model, device=device)
    document = json.loads(encoded_transforms(models[0], IMAGES, CLOUD))
    for frame in document["frames"] if has_masks else ():
        frame["mask_path"] = f"{MASKS}/{mask_name(frame['file_path'])}"
    _write_json(folder / TRANSFORMS, document)


def write_report(
    folder: Path, report: ReconstructionReport, undistorted_errors: Sequence[float]
) -> None:
    """`undistorted_errors` has one for each model, or none."""
    models = []
    for number, model in enumerate(report.models):
        georeference = report.georeferences[number]
        cameras = [
            {**dataclasses.asdict(camera), "height": height, "width": width, "photos": int(photos)}
            for camera, (height, width), photos in zip(
                model.cameras, model.sizes or (), np.bincount(model.camera_of), strict=True
            )
        ]
        undistorted = None
        if undistorted_errors:
            undistorted = {"folder": f"{SPARSE}/{number}", "error": undistorted_errors[number]}
        models.append(
            {
                "folder": f"{UNRECTIFIED}/{number}",
                "photos": len(model.camera_of),
                "points": len(model.points),
                "observations": len(model.observed_xy),
                "error": report.errors[number],
                "unit": "metre" if georeference else "arbitrary",
                "unit_note": report.unit_notes[number],
                "up": [0, 0, 1],
                "georeference": georeference and dataclasses.asdict(georeference),
                "cameras": cameras,
                "undistorted": undistorted,
                "names": model.names,
            }
        )
    counts = "photos", "features", "pairs", "verified_pairs", "passed_over"
    document = {
        "format": _FORMAT,
        "version": _VERSION,
        "glimt": glimt.__version__,
        "folder": report.folder and str(report.folder.absolute()),
        **{name: getattr(report, name) for name in counts},
        "models": models,
        "left_out": report.left_out,
        "originals": {copy: name for name, copy in report.copies.items()},
        "device": report.device,
        "timings": report.timings,
    }
    _write_json(folder / REPORT, document)


def _write_json(path: Path, document: Any) -> None:
    with replacing(path) as file:
        file.write(json.dumps(document, indent=2).encode() + b"\n")
