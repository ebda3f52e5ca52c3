"""A demonstration: each scene does one job on real photos, and checks it against the truth."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from glimt.estimation.ransac.models.rigid import find_rigid
from glimt.features.sift.api import SIFT
from glimt.geometry import poses
from glimt.geometry.camera import Camera
from glimt.geometry.projective import project
from glimt.image.color.yuv import rgb_to_yuv, yuv_to_rgb
from glimt.image.filters.linear import correlate, gaussian_blur
from glimt.image.morphology import footprints, operations
from glimt.io.images.files import write_image
from glimt.pipelines.image_files import NAMED_WEIGHTS
from glimt.pipelines.pair import MatchedPair, match_pair
from glimt.pipelines.tracking.tracker import RGBDTracker
from glimt.runtime.device import Device
from glimt.runtime.interchange import asarray
from glimt.util.stopwatch import Stopwatch

_VIEW = np.array([[0.74, -0.33, 190], [0.26, 0.62, -5], [0.0004, -0.00025, 1]])
# The motorcycle's cameras. The right one's principal point lies further right by _SHIFT pixels.
_LEFT_CAMERA, _BASELINE, _SHIFT = Camera(994.978, 994.978, 311.193, 254.877), 0.193001, 31.086
_MOTORCYCLE = np.array([0, 0, 2.7])  # from the left camera, in metres
_RENDERED_VIEWS, _ORBIT_VIEWS, _DEMO_FEATURES = 6, 8, 4096


def run_demo(
    folder: Path,
    device: Device,
    say: Callable[[str], None],
    report_time: Callable[[Stopwatch], None],
) -> None:
    """Writes pictures to `folder`, and tells each step to `say`, a line at a time."""
    try:
        photos = importlib.import_module("skimage.data")
    except ImportError:
        raise ImportError(
            "the demo needs scikit-image: install glimt with the 'demo' extra"
        ) from None
    stage = _Stage(device, folder, say, report_time)
    folder.mkdir(parents=True, exist_ok=True)
    say(f"Running on {device} ({device.description})")
    for scene in (_reconstruction, _stereo_pair, _slanted_view, _filters, _tracking):
        scene(stage, photos)


@dataclass(frozen=True)
class _Stage:
    device: Device
    folder: Path
    say: Callable[[str], None]
    report_time: Callable[[Stopwatch], None]

    def begin(self, *lines: str) -> None:
        for line in ("", *lines):
            self.say(line)

    def timed(self, job: Callable[[Stopwatch], Any]) -> Any:
        """Runs the job twice, since the first run may compile."""
        job(Stopwatch())
        stopwatch = Stopwatch(self.device)
        result = job(stopwatch)
        self.report_time(stopwatch)
        return result

    def matched(self, first: Any, second: Any) -> MatchedPair:
        sift, named = SIFT(), [("first", first), ("second", second)]
        pair: MatchedPair = self.timed(lambda watch: match_pair(named, sift, self.device, watch))
        self.say("  {:,} and {:,} SIFT features.".format(*pair.feature_counts))
        return pair

    def save(self, name: str, picture: Any) -> None:
        write_image(self.folder / name, picture)
        self.say(f"  Wrote {self.folder / name}")


def _reconstruction(stage: _Stage, photos: Any) -> None:
    from glimt.draw.reprojection import reprojected
    from glimt.pipelines.reconstruction.api import reconstruct

    stage.begin(
        "Photos of a motorcycle (Middlebury 2014) to a scene, as `glimt reconstruct` makes it",
        f"  Two are real, and {_ORBIT_VIEWS} are rendered from one of those by its measured depth.",
        "  Nothing tells glimt the poses or the focal length.",
    )
    left, right, depth = _motorcycle(*photos.stereo_motorcycle())
    turns = np.linspace(-0.3, 0.3, _ORBIT_VIEWS)[:, None]
    orbit = poses.from_twist(turns * (0, 1, 0, 0, 0, 0) - 0.1 * np.cos(5 * turns) * np.eye(6)[0])
    orbit[:, :3, 3] = _MOTORCYCLE - orbit[:, :3, :3] @ _MOTORCYCLE
    views = [left, right, *(reprojected(left, depth, _LEFT_CAMERA, pose)[0] for pose in orbit)]
    folder, out = stage.folder / "photos", stage.folder / "scene"
    folder.mkdir(exist_ok=True)
    for number, view in enumerate(views):
        write_image(folder / f"{number:02}.jpg", view)
    report = reconstruct(folder, out=out, max_features=_DEMO_FEATURES, device=stage.device)
    model, truth = report.models[0], np.vstack([[0, 0, 0], [_BASELINE, 0, 0], orbit[:, :3, 3]])
    truth = truth[[int(name[:2]) for name in model.names or ()]]
    aligned = model.transformed(find_rigid(model.centers, truth, scale=True, threshold=1).matrix)
    error, seconds = np.median(poses.lengths(aligned.centers - truth)), sum(report.timings.values())
    stage.say(
        f"  {len(truth)} of {report.photos} photos placed, {len(model.points):,} points, "
        f"mean error {report.errors[0]:.2f} px, in {seconds:.1f} s with any compiling."
    )
    stage.say(
        f"  The cameras are a median {1e3 * error:.1f} mm off, and the focal length is "
        f"{model.cameras[0].fx:.0f} px for a true {_LEFT_CAMERA.fx:.0f}."
    )
    stage.say(f"  {out} is ready for Gaussian splatting, and {out / 'scene.png'} shows it.")


def _stereo_pair(stage: _Stage, photos: Any) -> None:
    from glimt.draw.matches import draw_matches

    stage.begin("Two real photos of a motorcycle (Middlebury 2014), with measured disparity")
    left, right, disparity = photos.stereo_motorcycle()
    pair = stage.matched(left, right)
    column, row = np.rint(pair.source).astype(int).T
    shift = disparity[row, column]
    known = np.isfinite(shift)
    source, target = pair.source[known], pair.target[known]
    good = np.linalg.norm(source - np.outer(shift[known], (1, 0)) - target, axis=1) < 3
    caption = (
        f"{len(known):,} matches; of the {len(good):,} where the disparity is known, "
        f"{good.sum():,} are within 3 px of it"
    )
    stage.say(f"  {caption}.")
    stage.save("stereo.png", draw_matches([left, right], [source, target], good, caption))


def _slanted_view(stage: _Stage, photos: Any) -> None:
    stage.begin("A photo of an astronaut (NASA), and a copy warped by a known homography")
    photo = photos.astronaut()
    warp = importlib.import_module("skimage.transform").warp
    slanted = np.rint(255 * warp(photo, np.linalg.inv(_VIEW), order=3)).astype(np.uint8)
    pair = stage.matched(photo, slanted)
    estimate = pair.estimate
    stage.say(f"  {pair.verdict()}.")
    if estimate.matrix is not None:
        corners = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]]) * (len(photo) - 1)
        errors = np.linalg.norm(project(estimate.matrix, corners) - project(_VIEW, corners), axis=1)
        stage.say(f"  The corners land {errors.mean():.2f} px from their true places, on average.")
    stage.save("homography.png", pair.drawn([photo, slanted]))


def _filters(stage: _Stage, photos: Any) -> None:
    from glimt.draw.canvas import displayable, side_by_side

    def show(name: str, photo: Any, steps: dict[str, Callable[[Any], Any]]) -> None:
        def job(stopwatch: Stopwatch) -> list[Any]:
            with stopwatch.stage(name):
                pixels = asarray(photo, device=stage.device)
                return [photo, *(step(pixels).numpy() for step in steps.values())]

        caption = ", ".join(["The photo", *steps])
        stage.begin(caption)
        picture, _ = side_by_side([displayable(image) for image in stage.timed(job)], caption)
        stage.save(f"{name}.png", np.asarray(picture))

    filters: dict[str, Callable[[Any], Any]] = {"blur": partial(gaussian_blur, sigma=3)}
    filters |= {n: partial(correlate, weights=w) for n, w in NAMED_WEIGHTS.items()}
    show("filters", photos.chelsea()[:, 90:390], filters)
    radii = {"erode": 4, "dilate": 4, "morphological_gradient": 1, "top_hat": 35}
    shapes: dict[str, Callable[[Any], Any]] = {
        f"{name} by disk({radius})": partial(
            getattr(operations, name), footprint=footprints.disk(radius)
        )
        for name, radius in radii.items()
    }
    show("morphology", photos.coins()[:, :300], shapes)


def _tracking(stage: _Stage, photos: Any) -> None:
    from glimt.pipelines.tracking.recording.results import TrackingLog

    stage.begin(
        "The motorcycle as an RGB-D recording: NV12 frames and depth in, poses and a cloud out",
        "  The first frame is the real left photo, with its measured depth.",
        f"  The next {_RENDERED_VIEWS} are rendered from it, colour and depth alike.",
        "  The last is the real right photo; its depth is derived from the left one's.",
    )
    views, truth = _motorcycle_views(*photos.stereo_motorcycle())
    frames = [(rgb_to_yuv(color, "nv12", device=stage.device), depth) for color, depth in views]
    tracker = RGBDTracker(_LEFT_CAMERA, keyframe_spacing=0.03, device=stage.device)

    def job(stopwatch: Stopwatch) -> TrackingLog:
        tracker.reset()
        run = TrackingLog(tracker, truth)
        for nv12, depth in frames:
            with stopwatch.stage("nv12 to rgb"):
                color = yuv_to_rgb(asarray(nv12, device=stage.device), "nv12")
            run.note(tracker.track(color, depth))
        tracker.trajectory()
        stopwatch.seconds |= tracker.timings
        return run

    run = stage.timed(job)
    stage.say(f"  {run.summary()}.")
    if len(tracker.trajectory()) == len(frames):
        found = tracker.trajectory().positions[-1]
        stage.say(
            f"  The right camera is found at x = {1e3 * found[0]:.1f} mm, "
            f"{1e3 * np.linalg.norm(found - truth[-1, :3, 3]):.1f} mm from its true place."
        )
    (folder := stage.folder / "tracking").mkdir(exist_ok=True)
    facts = {"device": str(stage.device)}
    for path in run.write(folder, 0.01, np.arange(float(len(frames))), facts):
        stage.say(f"  Wrote {path}")


def _motorcycle_views(left: Any, right: Any, disparity: Any) -> tuple[list[Any], Any]:
    """Colour and depth along an arc from the left camera to the right one, and the true poses."""
    from glimt.draw.reprojection import reprojected

    left, right, depth = _motorcycle(left, right, disparity)
    along = np.linspace(0, 1, _RENDERED_VIEWS + 2)[:, None]
    bulge = np.sin(np.pi * along) * (-0.02, 0.05, 0.03, 0, -0.04, 0.12)
    truth = poses.from_twist(along * (0, 0, 0, _BASELINE, 0, 0) + bulge)
    *rendered, (_, right_depth) = (reprojected(left, depth, _LEFT_CAMERA, p) for p in truth[1:])
    return [(left, depth), *rendered, (right, right_depth)], truth


def _motorcycle(left: Any, right: Any, disparity: Any) -> tuple[Any, Any, Any]:
    """The photos, cropped to the same principal point within 0.1 px, and the left one's depth."""
    cut = round(_SHIFT)
    return (
        left[:, :-cut],
        right[:, cut:],
        _LEFT_CAMERA.fx * _BASELINE / (disparity[:, :-cut] + _SHIFT),
    )
