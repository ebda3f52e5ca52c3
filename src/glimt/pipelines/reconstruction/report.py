"""What `glimt.reconstruct` tells its caller."""

from dataclasses import dataclass
from pathlib import Path

from glimt.geometry.reconstruction import Reconstruction
from glimt.util.public import public


@public
@dataclass(frozen=True, kw_only=True)
class Georeference:
    """Where on Earth a model lies. Its x is east, y north and z up, in metres.

    Attributes
    ----------
    latitude, longitude : float
        Of its origin, in degrees (WGS 84).
    altitude : float or None
        Of its origin, in metres, as the photos count it.
    photos : int
        Those that have a GPS position.
    error : float
        The median horizontal distance between those positions and the model's, in metres.
    """

    latitude: float
    longitude: float
    altitude: float | None
    photos: int
    error: float


@public
@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class ReconstructionReport:
    """What `reconstruct` made.

    Attributes
    ----------
    models : tuple of Reconstruction
        One for each separate scene, from the largest down, with colours and with z up. They are of
        the photos as stored, before any EXIF rotation.
    errors : tuple of float
        Each model's mean reprojection error in pixels, as COLMAP counts it: the mean over the
        points of each one's mean.
    georeferences : tuple of Georeference or None
        None for a model whose unit and heading are arbitrary.
    unit_notes : tuple of str or None
        For such a model, why GPS did not serve.
    left_out : dict
        From the name of each photo that is in no model to the reason.
    folder : Path or None
        What the photos' names are relative to. None if they were a video's frames, and not kept.
    copies : dict
        From each placed photo's name to its undistorted copy's, if those were written.
    photos, features, pairs, verified_pairs : int
        All photos that were found, and the pairs that were matched and that fit one geometry.
    passed_over : dict
        How many other files there were with each suffix.
    device : str
    timings : dict
        Seconds by stage.
    """

    models: tuple[Reconstruction, ...]
    errors: tuple[float, ...]
    georeferences: tuple[Georeference | None, ...]
    unit_notes: tuple[str | None, ...]
    left_out: dict[str, str]
    folder: Path | None
    copies: dict[str, str]
    photos: int
    features: int
    pairs: int
    verified_pairs: int
    passed_over: dict[str, int]
    device: str
    timings: dict[str, float]

    def __repr__(self) -> str:
        placed = " + ".join(f"{len(model.camera_of):,}" for model in self.models)
        points = sum(len(model.points) for model in self.models)
        return (
            f"<glimt.ReconstructionReport: {placed} of {self.photos:,} photos, {points:,} points>"
        )
