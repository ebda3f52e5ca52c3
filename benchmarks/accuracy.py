"""How SIFT's features compare with OpenCV's. The tests use these measures too."""

from pathlib import Path

import cv2
import numpy as np
from scipy.spatial import cKDTree

import glimt


def opencv_features(gray, *, bias=0.25, **options) -> glimt.Features:
    """In glimt's conventions."""
    keypoints, descriptors = cv2.SIFT_create(**options).detectAndCompute(gray, None)
    packed = np.array([k.octave for k in keypoints])
    return glimt.Features(
        xy=np.float32([k.pt for k in keypoints]) - np.float32(bias),
        scale=np.float32([k.size / 2 for k in keypoints]),
        angle=np.radians([k.angle for k in keypoints]),
        response=np.float32([k.response for k in keypoints]),
        octave=packed.astype(np.int8),
        layer=packed >> 8 & 255,
        descriptors=descriptors.astype(np.uint8),
        found=len(keypoints),
    )


def partners(a: glimt.Features, b: glimt.Features):
    """For each of a, one of b within 0.05 px, 2% in scale and 2 degrees, or -1."""
    distances, near = cKDTree(b.xy).query(a.xy, min(8, len(b)))
    turn = np.abs((a.angle[:, None] - b.angle[near] + np.pi) % (2 * np.pi) - np.pi)
    same_scale = np.abs(a.scale[:, None] / b.scale[near] - 1) <= 0.02
    fits = (distances <= 0.05) & same_scale & (turn <= np.radians(2))
    return np.where(fits.any(1), near[np.arange(len(a)), fits.argmax(1)], -1)


def agreement(ours: glimt.Features, theirs: glimt.Features) -> tuple[float, float]:
    """The lower of the two sides' shares with a partner, and the median descriptor cosine."""
    forward = partners(ours, theirs)
    share = min((forward >= 0).mean(), (partners(theirs, ours) >= 0).mean())
    a = ours.descriptors[forward >= 0].astype(float)
    b = theirs.descriptors[forward[forward >= 0]].astype(float)
    return share, np.median((a * b).sum(1) / np.sqrt((a * a).sum(1) * (b * b).sum(1)))


def project(homography, points):
    return cv2.perspectiveTransform(np.asarray(points, float)[None], homography)[0]


def correct_matches(folder: Path, extract) -> tuple[int, float]:
    """Image 1 of an Oxford set against the others, one way at ratio 0.8: those within 3 px."""
    first, *others = (
        extract(glimt.to_gray(glimt.read_image(p))) for p in sorted(folder.glob("img*"))
    )
    errors = []
    for number, other in enumerate(others, start=2):
        source, target = glimt.match(first, other, cross_check=False).points(first, other)
        truth = np.loadtxt(folder / f"H1to{number}p")
        errors.extend(np.linalg.norm(project(truth, source) - target, axis=1))
    correct = np.array(errors) < 3
    return int(correct.sum()), correct.mean()


def table(data: Path) -> str:
    rich = {"layers": 4, "contrast_threshold": 0.02, "normalization": "root"}
    extractors = {
        "OpenCV": lambda gray: opencv_features(gray, bias=0),
        "glimt, defaults": glimt.SIFT(),
        "glimt, " + ", ".join(f"`{k}={v!r}`" for k, v in rich.items()): glimt.SIFT(**rich),
    }
    folders = [data / "affine" / name for name in ("graf", "boat")]
    lines = ["| Correct matches (precision) | graf | boat |", "|---|--:|--:|"]
    for name, extract in extractors.items():
        cells = ("{:,} ({:.3f})".format(*correct_matches(folder, extract)) for folder in folders)
        lines.append(f"| {name} | {' | '.join(cells)} |")
    grays = [glimt.to_gray(glimt.read_image(p)) for f in folders for p in sorted(f.glob("img*"))]
    share, cosine = np.min([agreement(glimt.SIFT()(g), opencv_features(g)) for g in grays], axis=0)
    lines.append(
        f"\nAgreement with OpenCV, the worst of {len(grays)}: {share:.2%}, cosine {cosine:.5f}."
    )
    return "\n".join(lines)
