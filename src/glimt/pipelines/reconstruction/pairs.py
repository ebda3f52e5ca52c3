"""Pair selection by growing the view graph: image retrieval, then query expansion (Chum 2007).

Each photo starts with its neighbours by name and its likeliest few partners. Further rounds add
what the verified graph lacks: shortcuts and loops, links for weak photos, bridges between
components, neighbours of strong neighbours, and wide baselines.

A round looks only at the pairs that earlier rounds asked for. So the choice is the same on every
device, and whatever else a database holds. Photos are numbered in name order, from 0.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from glimt.util.groups import ranks_in_groups

Pairs = NDArray[np.int64]  # (P, 2)

ALL_PAIRS_UP_TO = 13  # photos
_FIRST_PARTNERS = 4
_WANTED_LINKS = 14  # verified pairs a photo
_MOST_FAILURES = 4  # then a photo asks for no more neighbours of neighbours
_MOST_FAILED_SHORTCUTS, _MOST_FAILURES_IF_WEAK = 8, 40
_STRONG_INLIERS, _FEWEST_STRONG_LINKS = 50, 3
_LEAST_SCORE = 6  # coarse matches; unrelated photos have a few
_LEAST_EXPECTED_INLIERS = 15
_NEW_PER_ROUND = 3
_WIDE_PARTNERS, _FEW_COMMON_NEIGHBOURS = 2, 2
_FEWEST_BRIDGES = 24  # tried for a component in a round
_MOST_ROUNDS = 8


class Candidates(NamedTuple):
    """Pairs from the view of their first photo, each with a measure of its promise."""

    photos: NDArray[np.int64]
    partners: NDArray[np.int64]
    scores: NDArray[Any]

    def where(self, wanted: NDArray[Any]) -> "Candidates":
        return Candidates._make(field[wanted] for field in self)

    def best(self, count: Any, owners: NDArray[Any] | None = None) -> Pairs:
        """The best `count` of each photo, or of each of other `owners`. It may be one a pair."""
        owners = self.photos if owners is None else owners
        ranks = ranks_in_groups(owners, self.scores, (self.partners, self.photos))
        return np.column_stack(self.where(ranks < count)[:2])


class Matcher(Protocol):
    feature_counts: NDArray[np.int64]

    def similar(self, groups: NDArray[np.int64] | None = None) -> Candidates:
        """By image retrieval; with `groups`, only across those."""

    def inliers(self, pairs: Pairs) -> NDArray[np.int64]:
        """Matches and verifies them. A pair that fails has 0."""


def grow_pairs(matcher: Matcher, overlap: int) -> Pairs:
    """All that were matched: each once, with the lower photo first."""
    count = len(matcher.feature_counts)
    graph = _Graph(matcher)
    if count <= ALL_PAIRS_UP_TO:
        graph.add(np.column_stack(np.triu_indices(count, 1)))
        return graph.pairs
    similar, nearby = matcher.similar(), _nearby(count, overlap)
    likely = similar.where(similar.scores >= _LEAST_SCORE)
    graph.add(nearby.best(2), likely.best(_FIRST_PARTNERS))
    for _ in range(_MOST_ROUNDS):
        if not graph.add(
            graph.shortcuts(likely),
            graph.links_for_weak_photos(similar),
            graph.links_for_weak_photos(nearby),
            graph.neighbours_of_neighbours(),
        ):
            break
    graph.add(graph.wide_baselines())
    for _ in range(_MOST_ROUNDS):
        components = graph.components()
        if not components.any():
            break
        graph.add(*(graph.bridges(c, components) for c in (matcher.similar(components), nearby)))
        graph.add(graph.around_bridges(components))
        if graph.components().max() == components.max():
            break
    return graph.pairs


def _nearby(count: int, overlap: int) -> Candidates:
    """By name, which is mostly the order in which photos were taken."""
    gaps = np.r_[1 : overlap + 1, -overlap:0]
    photos = np.repeat(np.arange(count), len(gaps))
    gaps = np.tile(gaps, count)
    partners = photos + gaps
    return Candidates(photos, partners, -abs(gaps)).where((partners >= 0) & (partners < count))


class _Graph:
    """The pairs that were tried, and what each kind of round would add to them."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher, self._count = matcher, len(matcher.feature_counts)
        self.pairs: Pairs = np.empty((0, 2), np.int64)
        self._inliers = np.empty(0, np.int64)

    def add(self, *wanted: Pairs) -> int:
        keys = np.setdiff1d(self._keys(*np.concatenate(wanted).T), self._keys(*self.pairs.T))
        new = np.column_stack(np.divmod(keys, self._count))
        new = new[new[:, 0] != new[:, 1]]
        if len(new):
            self.pairs = np.concatenate([self.pairs, new])
            self._inliers = np.concatenate([self._inliers, self._matcher.inliers(new)])
        return len(new)

    def components(self) -> NDArray[np.int64]:
        """Of the strong pairs: one weak pair is too little to hold two parts together."""
        labels = connected_components(self._links(_STRONG_INLIERS), directed=False)[1]
        return np.asarray(labels, np.int64)

    def shortcuts(self, likely: Candidates) -> Pairs:
        """Photos that look alike, though no common neighbour joins them: loops or wide views."""
        untried = self._untried(likely)
        is_far = self._common_neighbours(untried, _STRONG_INLIERS) == 0
        has_tries_left = self._failures()[untried.photos] < _MOST_FAILED_SHORTCUTS
        return untried.where(is_far & has_tries_left).best(1)

    def links_for_weak_photos(self, candidates: Candidates) -> Pairs:
        is_weak = self._degrees(_STRONG_INLIERS) < _FEWEST_STRONG_LINKS
        # A photo stops asking once it has enough verified pairs, even if all of them are weak.
        is_weak &= (self._degrees(1) < _WANTED_LINKS) & (self._failures() < _MOST_FAILURES_IF_WEAK)
        return self._untried(candidates.where(is_weak[candidates.photos])).best(_NEW_PER_ROUND)

    def neighbours_of_neighbours(self) -> Pairs:
        lacking = np.where(self._failures() < _MOST_FAILURES, _WANTED_LINKS - self._degrees(1), 0)
        found = self._expected()
        found = found.where(lacking[found.photos] > 0)
        # Its partners ask for a photo too, so it asks for half of what it lacks.
        return found.best(np.minimum((lacking[found.photos] + 1) // 2, _NEW_PER_ROUND))

    def wide_baselines(self) -> Pairs:
        """Pairs with few common neighbours. They join tracks that nearer pairs leave apart."""
        found = self._expected()
        is_wide = self._common_neighbours(found, 1) <= _FEW_COMMON_NEIGHBOURS
        has_tries_left = self._failures()[found.photos] < _MOST_FAILURES
        return found.where(is_wide & has_tries_left).best(_WIDE_PARTNERS)

    def bridges(self, candidates: Candidates, components: NDArray[np.int64]) -> Pairs:
        across = components[candidates.photos] != components[candidates.partners]
        found = self._untried(candidates.where(across))
        owners = components[found.photos]
        sizes = np.bincount(components)[owners]
        return found.best(np.clip(sizes // 4, np.minimum(sizes, _FEWEST_BRIDGES), None), owners)

    def around_bridges(self, components: NDArray[np.int64]) -> Pairs:
        """The mapper trusts a pair that triplets support, so a bridge must not stand alone."""
        found = self._expected()
        across = components[found.photos] != components[found.partners]
        return found.where(across).best(_NEW_PER_ROUND)

    def _expected(self) -> Candidates:
        """Untried pairs, by the matches that they would share through their common neighbours."""
        links = self._links(1)
        shares = links.multiply(1 / np.maximum(self._matcher.feature_counts, 1)).tocsr()
        through = (shares @ links).tocoo()
        found = Candidates(through.row.astype(np.int64), through.col.astype(np.int64), through.data)
        found = found._replace(scores=found.scores.round(3))  # the sums' last bits must not count
        is_worth_trying = (found.scores >= _LEAST_EXPECTED_INLIERS) & (through.row != through.col)
        return self._untried(found.where(is_worth_trying))

    def _links(self, fewest_inliers: int) -> Any:
        """The symmetric matrix of inliers."""
        kept = self._inliers >= fewest_inliers
        ends = self.pairs[kept].astype(np.int32).T
        half = csr_array((self._inliers[kept].astype(float), tuple(ends)), (self._count,) * 2)
        return half + half.T

    def _common_neighbours(self, candidates: Candidates, fewest_inliers: int) -> NDArray[Any]:
        if not len(candidates.photos):  # SciPy would give a sparse result
            return np.zeros(0)
        links = self._links(fewest_inliers).sign()
        return np.asarray((links @ links)[candidates.photos, candidates.partners])

    def _degrees(self, fewest_inliers: int) -> NDArray[np.int64]:
        ends = self.pairs[self._inliers >= fewest_inliers]
        return np.bincount(ends.ravel(), minlength=self._count)

    def _failures(self) -> NDArray[np.int64]:
        return self._degrees(0) - self._degrees(1)

    def _untried(self, candidates: Candidates) -> Candidates:
        keys = self._keys(candidates.photos, candidates.partners)
        return candidates.where(~np.isin(keys, self._keys(*self.pairs.T)))

    def _keys(self, first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.int64]:
        return np.asarray(np.minimum(first, second) * self._count + np.maximum(first, second))
