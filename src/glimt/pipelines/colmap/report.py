"""What `glimt.build_colmap_database` tells its caller."""

from dataclasses import dataclass
from pathlib import Path

from glimt.util.public import public


@public
@dataclass(frozen=True)
class SparseModel:
    """One reconstruction by the mapper.

    Attributes
    ----------
    folder : Path
    photos, points : int
    error : float
        The mean reprojection error, in pixels.
    """

    folder: Path
    photos: int
    points: int
    error: float


@public
@dataclass(frozen=True, kw_only=True, repr=False)
class CollectionReport:
    """What `build_colmap_database` left in the database, and what this call added.

    Attributes
    ----------
    folder : Path
        What the photos' names are relative to: COLMAP's ``image_path``.
    photos, new_photos, features : int
    pairs, new_pairs, verified_pairs : int
        Pairs that were matched, and those among them that fit one geometry.
    groups : tuple of tuples of str
        Photos that verified pairs join to each other, the largest group first.
    isolated : tuple of str
        Photos that are in no verified pair.
    unreadable : dict
        From a photo's name to the reason.
    passed_over : dict
        How many other files there were with each suffix.
    models : tuple of SparseModel
        With `map`, the largest first.
    device : str
    seconds : dict
        The time by stage. ``"decoding"`` and ``"database"`` are the waits for those.
    background_seconds : dict
        The time that other threads spent on those two meanwhile, summed over the threads.
    """

    folder: Path
    photos: int
    new_photos: int
    features: int
    pairs: int
    new_pairs: int
    verified_pairs: int
    groups: tuple[tuple[str, ...], ...]
    isolated: tuple[str, ...]
    unreadable: dict[str, str]
    passed_over: dict[str, int]
    models: tuple[SparseModel, ...]
    device: str
    seconds: dict[str, float]
    background_seconds: dict[str, float]

    def __repr__(self) -> str:
        return (
            f"<glimt.CollectionReport: {self.photos} photos, {self.verified_pairs} of {self.pairs} "
            f"pairs verified, {len(self.isolated)} isolated, {len(self.unreadable)} unreadable>"
        )
