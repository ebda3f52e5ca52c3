"""The options that `glimt colmap` and `glimt reconstruct` share."""

from pathlib import Path
from typing import Annotated

import typer

from glimt.cli.options import in_panel

Photos = Annotated[Path, typer.Argument(help="A folder of photos, or a video.", show_default=False)]
Update = Annotated[
    bool, typer.Option("--update", help="Redo what changed photos or settings affect.")
]

Overlap = Annotated[int, in_panel("Pairs", "sequential: the following photos to match.")]
Candidates = Annotated[int, in_panel("Pairs", "similar: the partners to pick for a photo.")]
PairList = Annotated[Path | None, in_panel("Pairs", "Two photos' names a line.", "FILE")]
Ratio = Annotated[float, in_panel("Pairs", "Lowe's ratio test.")]
Threshold = Annotated[float, in_panel("Pairs", "The largest error of an inlier, in pixels.")]
MinInliers = Annotated[int, in_panel("Pairs", "The fewest that verify a pair.")]
Seed = Annotated[int, in_panel("Pairs", "For RANSAC.")]

SingleCamera = Annotated[
    bool, in_panel("Cameras", "All share one camera.", None, "--single-camera")
]
CameraModel = Annotated[
    str, in_panel("Cameras", "One of COLMAP's, such as PINHOLE, OPENCV or FISHEYE.", "NAME")
]

Masks = Annotated[
    Path | None, in_panel("Photos", "A folder of masks, or one for all. Black is left out.", "PATH")
]
MaxFeatures = Annotated[int, in_panel("Photos", "Keep each photo's coarsest.")]
MaxSize = Annotated[int, in_panel("Photos", "The longer side of the finest octave.")]
ContrastThreshold = Annotated[float, in_panel("Photos", "Lower finds more features.")]

Workers = Annotated[int | None, in_panel("Cluster", "Start so many Dask workers here.")]
Scheduler = Annotated[str | None, in_panel("Cluster", "Use this Dask cluster.", "ADDRESS")]
