"""`glimt reconstruct` from start to end: matching, mapping, the world frame, and the files."""

import dataclasses
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from glimt.io.colmap.foreign import is_foreign_database
from glimt.pipelines.collection.options import FrontEndOptions
from glimt.pipelines.collection.progress import Meter, Progress
from glimt.pipelines.reconstruction import outputs
from glimt.pipelines.reconstruction.attempts import best_mapping
from glimt.pipelines.reconstruction.cameras import Calibration
from glimt.pipelines.reconstruction.folder import replacing_scene
from glimt.pipelines.reconstruction.mapper.scene import Mapping
from glimt.pipelines.reconstruction.matching import Matched, match_photos, read_matches
from glimt.pipelines.reconstruction.names import plain_stems
from glimt.pipelines.reconstruction.photo_pass import Copying, Viewed, view_photos
from glimt.pipelines.reconstruction.report import ReconstructionReport
from glimt.pipelines.reconstruction.undistortion import undistorted_model
from glimt.pipelines.reconstruction.world import world_of
from glimt.runtime.device import Device
from glimt.util.name_order import name_order
from glimt.util.threads import meanwhile


def reconstruct_scene(
    options: FrontEndOptions,
    calibration: Calibration,
    out: Path | None,
    undistort: bool,
    progress: Progress | None,
) -> ReconstructionReport:
    meter = Meter(progress)
    with ExitStack() as stack:
        with meter.stage("start"):
            device = options.local_device()
            options = _with_frames_beside_database(options, out)
            draft = None
            if out is not None:
                inputs = options.source, options.masks, options.selection.pair_list
                companions = options.database, options.frames
                draft = stack.enter_context(replacing_scene(out, inputs, companions))
            is_foreign = options.database is not None and is_foreign_database(options.database)
            if not is_foreign:
                options.check_outputs(())
            folder: Path | None = options.frames or options.source
            if options.from_video and options.frames is None:
                folder = out and out / outputs.FRAMES
                options = dataclasses.replace(options, frames=_scratch_frames(draft, stack))

        matched = (read_matches if is_foreign else match_photos)(options, calibration, meter)
        mapping = _mapped(matched, options, device, meter)

        copying = None
        if draft is not None and undistort:
            names = [name for model in mapping.models for name in model.names or ()]
            copying = Copying(draft, plain_stems(sorted(names, key=name_order)), device)
        placed = sum(len(model.camera_of) for model in mapping.models)
        meter.start("Undistorting photos" if copying else "Colouring points", placed)
        with meter.stage("undistorting" if copying else "colours"):
            viewed = [view_photos(m, matched.collection, copying, meter) for m in mapping.models]
        with meter.stage("summary"):
            report = _report(matched, mapping, viewed, folder, device, meter)
        if draft is not None:
            _write(draft, report, viewed, bool(matched.collection.masks), device, meter)
        return report


def _with_frames_beside_database(options: FrontEndOptions, out: Path | None) -> FrontEndOptions:
    """A run that resumes needs them where the last one left them."""
    if not options.from_video or options.frames or not options.database:
        return options
    frames = options.folder
    if out is not None and frames.resolve().is_relative_to(out.resolve()):
        frames = frames.with_name(f"video-{frames.name}")  # after images/, for Brush
    return dataclasses.replace(options, frames=frames)


def _scratch_frames(draft: Path | None, stack: ExitStack) -> Path:
    if draft is None:
        return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="glimt-")))
    (draft / outputs.FRAMES).mkdir(parents=True)
    return draft / outputs.FRAMES


def _mapped(matched: Matched, options: FrontEndOptions, device: Device, meter: Meter) -> Mapping:
    """Raises if there is no model."""
    if len(matched.scene.names) > 1:
        mapping = best_mapping(matched.scene, matched.unverified, options, device, meter)
        if mapping.models:
            return mapping
        cause = mapping.failure
    elif options.from_video and options.frame_step is not None:
        cause = f"a frame step of {options.frame_step} leaves one frame; a scene needs at least two"
    elif options.from_video:
        cause = "it gives one frame, so the camera does not move; it must move through the scene"
    else:
        cause = f"there is only one photo, {matched.scene.names[0]}; a scene needs at least two"
    if matched.left_out:
        name, reason = next(iter(matched.left_out.items()))
        cause = f"{cause} ({len(matched.left_out):,} more cannot be used; as for {name}, {reason})"
    raise ValueError(f"no model from {options.source}: {cause}")


def _report(
    matched: Matched,
    mapping: Mapping,
    viewed: Sequence[Viewed],
    folder: Path | None,
    device: Device,
    meter: Meter,
) -> ReconstructionReport:
    worlds = [world_of(each.model, each.tags) for each in viewed]
    models = [each.model.transformed(w.matrix) for each, w in zip(viewed, worlds, strict=True)]
    left_out = matched.left_out | mapping.left_out
    return ReconstructionReport(
        models=tuple(models),
        errors=tuple(outputs.mean_error(model, device) for model in models),
        georeferences=tuple(world.georeference for world in worlds),
        unit_notes=tuple(world.why_arbitrary for world in worlds),
        left_out={name: left_out[name] for name in sorted(left_out, key=name_order)},
        folder=folder,
        copies={
            name: copy
            for each in viewed
            for name, copy in zip(each.model.names or (), each.copy_names, strict=False)
        },
        photos=len(matched.scene.names) + len(matched.left_out),
        features=sum(map(len, matched.scene.keypoints)),
        pairs=matched.pairs,
        verified_pairs=len(matched.scene.pairs),
        passed_over=matched.collection.passed_over,
        device=str(device),
        timings=meter.seconds,
    )


def _write(
    folder: Path,
    report: ReconstructionReport,
    viewed: Sequence[Viewed],
    has_masks: bool,
    device: Device,
    meter: Meter,
) -> None:
    meter.start("Writing the scene", None)
    with meanwhile(lambda: outputs.write_pictures(folder, report)) as wait_for_pictures:
        with meter.stage("writing"):
            outputs.write_models(folder, report, device)
            undistorted = [
                undistorted_model(model, each.pinholes, [t.orientation for t in each.tags], names)
                for model, each in zip(report.models, viewed, strict=True)
                if (names := each.copy_names)
            ]
            if undistorted:
                outputs.write_undistorted_models(folder, undistorted, has_masks, device)
            errors = [outputs.mean_error(model, device) for model in undistorted]
        with meter.stage("picture"):
            wait_for_pictures()
    outputs.write_report(folder, report, errors)
