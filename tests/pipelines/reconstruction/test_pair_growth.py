"""Growing the view graph, on made-up overlaps."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from glimt.pipelines.reconstruction.pairs import Candidates, grow_pairs


class Overlaps:
    """Photos at places on a map. Those within `reach` overlap, and retrieval is a noisy guess."""

    def __init__(self, places, reach, listed=40):
        distances = np.linalg.norm(places[:, None] - places, axis=-1)
        shared = 1000 * np.maximum(1 - distances / reach, 0) * (1 - np.eye(len(places)))
        self.truth = np.where(shared >= 15, shared, 0).astype(int)
        self.scores = np.random.default_rng(0).poisson(self.truth / 12 + 1.5)
        self.feature_counts, self.listed, self.asked = np.full(len(places), 3000), listed, []

    def similar(self, groups=None):
        groups = np.arange(len(self.scores)) if groups is None else groups
        scores = self.scores * (groups[:, None] != groups)
        photos = np.repeat(np.arange(len(scores)), self.listed)
        partners = np.argsort(-scores, axis=1, kind="stable")[:, : self.listed].ravel()
        found = Candidates(photos, partners, scores[photos, partners])
        return found.where(found.scores > 0)

    def inliers(self, pairs):
        self.asked += map(tuple, pairs.tolist())
        return self.truth[tuple(pairs.T)]

    def verified(self):
        pairs = grow_pairs(self, 10)
        assert sorted(self.asked) == sorted(set(map(tuple, pairs.tolist())))
        return pairs[self.truth[tuple(pairs.T)] > 0]


def component_count(pairs, count):
    return connected_components(csr_array((np.ones(len(pairs)), pairs.T), (count, count)), False)[0]


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_survey_needs_few_pairs_and_most_overlap(is_shuffled):
    places = np.mgrid[:20, :20].reshape(2, -1).T * (1.5, 1)
    places = np.random.default_rng(0).permutation(places) if is_shuffled else places
    photos = Overlaps(places, 3.2)
    pairs = photos.verified()
    assert len(photos.asked) < 12 * 400
    assert len(pairs) > 2 / 3 * len(photos.asked)
    assert np.bincount(pairs.ravel()).min() >= 6
    assert component_count(pairs, 400) == 1


def test_a_loop_is_closed_though_each_frames_neighbours_look_more_alike():
    turn = np.linspace(0, 2 * np.pi - 0.2, 300)
    pairs = Overlaps(np.column_stack([np.cos(turn), np.sin(turn)]), 0.4).verified()
    assert np.sum(pairs[:, 1] - pairs[:, 0] > 250) >= 5
    assert np.sum(pairs[:, 1] - pairs[:, 0] > 6) >= 300


def test_two_dense_groups_are_bridged_though_no_list_reaches_across():
    rng = np.random.default_rng(0)
    places = rng.normal(0, 0.03, (120, 2)) + np.repeat([[0, 0], [9, 9], [0.85, 0]], 40, axis=0)
    pairs = Overlaps(places, 1, listed=10).verified()
    assert component_count(pairs, 120) == 2
    assert np.sum((pairs[:, 0] < 40) & (pairs[:, 1] >= 80)) >= 10


def test_unrelated_photos_cost_a_bounded_number_of_pairs():
    photos = Overlaps(np.arange(400.0)[:, None] * (1, 0), 0.5)
    assert not len(photos.verified())
    assert len(photos.asked) < 30 * 400


@pytest.mark.parametrize("count", [1, 2, 13])
def test_a_small_set_is_matched_whole(count):
    assert len(Overlaps(np.zeros((count, 2)), 1).verified()) == count * (count - 1) // 2
