"""`glimt reconstruct`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, cast

import typer

from glimt.cli import collection_options as shared
from glimt.cli.lenses import with_distortion
from glimt.cli.options import DeviceOption, JsonOption, TimingsOption, in_panel
from glimt.cli.output import count, duration, note, print_stages, say, some
from glimt.cli.tasks_progress import tasks_progress
from glimt.geometry.camera import Camera, LensModel
from glimt.pipelines.collection.folders import describe_others
from glimt.pipelines.reconstruction.api import reconstruct
from glimt.pipelines.reconstruction.report import ReconstructionReport

_MODELS_SHOWN, _REASONS_SHOWN = 10, 10


def reconstruct_command(
    photos_or_video: shared.Photos,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the scene.", show_default=False)
    ],
    undistort: Annotated[
        bool, typer.Option(help="Write the copies that Gaussian splatting and NeRF programs need.")
    ] = True,
    database: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Keep the matches in this COLMAP database, to resume or add photos; or map one "
            "that another program made.",
        ),
    ] = None,
    update: shared.Update = False,
    as_json: JsonOption = False,
    single_camera: shared.SingleCamera = False,
    camera_model: shared.CameraModel = "SIMPLE_RADIAL",
    intrinsics: Annotated[
        tuple[float, float, float, float] | None,
        in_panel("Cameras", "In pixels. Default: from EXIF, or found.", "FX FY CX CY"),
    ] = None,
    distortion: Annotated[
        str | None,
        in_panel("Cameras", "As OpenCV gives it; K1,K2,K3,K4 for a fisheye.", "K1,K2,P1,P2[,K3]"),
    ] = None,
    camera: Annotated[
        Path | None, in_panel("Cameras", "A calibration, in place of --intrinsics.", "FILE")
    ] = None,
    fix_camera: Annotated[
        bool, in_panel("Cameras", "Keep the given camera exactly.", None, "--fix-camera")
    ] = False,
    masks: shared.Masks = None,
    max_features: shared.MaxFeatures = 8192,
    max_size: shared.MaxSize = 6400,
    contrast_threshold: shared.ContrastThreshold = 0.02,
    frame_step: Annotated[
        int | None, in_panel("Video", "Take every so many frames. Default: sharp ones, by motion.")
    ] = None,
    frames: Annotated[
        Path | None, in_panel("Video", "Where to save them. Default: in the scene's folder.", "DIR")
    ] = None,
    pairs: Annotated[
        str,
        in_panel(
            "Pairs",
            "auto adds pairs where the verified ones ask for them. Or exhaustive, sequential, "
            "similar, or several joined by +.",
            "METHOD",
        ),
    ] = "auto",
    overlap: shared.Overlap = 10,
    candidates: shared.Candidates = 40,
    pair_list: shared.PairList = None,
    ratio: shared.Ratio = 0.8,
    threshold: shared.Threshold = 4.0,
    min_inliers: shared.MinInliers = 15,
    seed: shared.Seed = 0,
    workers: shared.Workers = None,
    scheduler: shared.Scheduler = None,
    device: DeviceOption = None,
    timings: TimingsOption = False,
) -> None:
    """Turn photos or a video into camera poses and points, ready for Gaussian splatting."""
    if intrinsics is not None and camera is not None:
        raise ValueError("give --intrinsics or --camera, not both")
    if intrinsics is None and distortion is not None:
        raise ValueError("--distortion needs --intrinsics")
    given = None
    if intrinsics is not None:
        lens: LensModel = "fisheye" if "FISHEYE" in camera_model.upper() else "pinhole"
        given = with_distortion(Camera(*intrinsics, model=lens), distortion)
    with tasks_progress() as progress:
        report = reconstruct(
            photos_or_video,
            out=out,
            undistort=undistort,
            camera=given or camera,
            fix_camera=fix_camera,
            single_camera=single_camera,
            camera_model=camera_model,
            masks=masks,
            frame_step=frame_step,
            frames=frames,
            pairs=cast(Any, pairs),
            overlap=overlap,
            candidates=candidates,
            pair_list=pair_list,
            max_features=max_features,
            max_size=max_size,
            contrast_threshold=contrast_threshold,
            ratio=ratio,
            threshold=threshold,
            min_inliers=min_inliers,
            seed=seed,
            database=database,
            update=update,
            workers=workers,
            scheduler=scheduler,
            device=device,
            progress=progress,
        )
    if as_json:
        say(json.dumps(json.loads((out / "report.json").read_bytes())))
    else:
        say(*_summary(report, out))
    note(f"Wrote {out}; {out / 'scene.png'} shows it")
    if timings:
        print_stages(report.timings, {})


def _summary(report: ReconstructionReport, out: Path) -> Iterator[str]:
    yield (
        f"{count(report.photos, 'photo')}, {report.verified_pairs:,} of "
        f"{count(report.pairs, 'pair')} verified, in {duration(sum(report.timings.values()))} "
        f"on {report.device}"
    )
    for number, model in enumerate(report.models[:_MODELS_SHOWN]):
        yield (
            f"Model {number}: {len(model.camera_of):,} of {report.photos:,} photos placed, "
            f"{count(len(model.points), 'point')}, mean error {report.errors[number]:.2f} px"
        )
        if place := report.georeferences[number]:
            yield (
                f"  In metres east, north and up from {place.latitude:.6f}, {place.longitude:.6f}; "
                f"the GPS of {place.photos:,} photos is a median {place.error:.1f} m off"
            )
        else:
            yield f"  Upright, in an arbitrary unit: {report.unit_notes[number]}"
    if len(report.models) > 1:
        yield (
            f"The photos make {len(report.models):,} separate models. If they are of one scene, "
            "add photos that overlap both, or try --pairs exhaustive"
        )
    by_reason: dict[str, list[str]] = {}
    for name, reason in report.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    for reason, names in list(by_reason.items())[:_REASONS_SHOWN]:
        yield f"Left out {some(names)}: {reason}"
    if len(by_reason) > _REASONS_SHOWN:
        yield f"{out / 'report.json'} names all {len(report.left_out):,} that are left out"
    if others := sum(report.passed_over.values()):
        yield f"{count(others, 'other file')} passed over: {describe_others(report.passed_over)}"
    if report.copies:
        yield f"Give {out} to 3D Gaussian Splatting, gsplat, nerfstudio or Brush as it is"
