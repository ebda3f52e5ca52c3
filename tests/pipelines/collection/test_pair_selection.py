import itertools

import numpy as np
import pytest

import glimt
from benchmarks.scene import Walk
from glimt import build_colmap_database
from glimt.pipelines.collection import blocks, retrieval, selection, verification
from tests.io.video.clips import encode
from tests.pipelines.collection.databases import PAIR_BASE, by_name, pairs_in, pycolmap


def named(*pairs):
    return {frozenset(f"{index:04}.jpg" for index in pair) for pair in pairs}


def test_methods_add_up_to_the_exhaustive_result(walk, finished, database, tmp_path):
    (tmp_path / "pairs.txt").write_text("0009.jpg 0002.jpg\n0002.jpg 0009.jpg\n0001.jpg 0001.jpg\n")
    build_colmap_database(walk, database, pair_list=tmp_path / "pairs.txt")
    assert pairs_in(database) == named((2, 9))
    assert build_colmap_database(walk, database, pairs="sequential", overlap=2).new_pairs == 17
    near = [(a, b) for a, b in itertools.combinations(range(10), 2) if b - a <= 2]
    assert pairs_in(database) == named((2, 9), *near)
    assert build_colmap_database(walk, database).new_pairs == 45 - 18
    assert by_name(database) == by_name(finished)


def test_sequences_follow_the_numbers_in_names(photos, database):
    for index in range(10):
        (photos / f"{index:04}.jpg").rename(photos / f"frame{index + 5}.jpg")
    build_colmap_database(photos, database, pairs="sequential", overlap=1)
    assert pairs_in(database) == {
        frozenset((f"frame{i}.jpg", f"frame{i + 1}.jpg")) for i in range(5, 14)
    }


def test_auto_changes_method_for_large_sets(walk, database, monkeypatch):
    monkeypatch.setattr(selection, "ALL_PAIRS_UP_TO", 9)
    build_colmap_database(walk, database, overlap=1, candidates=3)
    assert named(*itertools.pairwise(range(10))) < pairs_in(database)
    assert len(pairs_in(database)) < 25
    monkeypatch.setattr(selection, "MOST_EXHAUSTIVE", 9)
    with pytest.raises(ValueError, match="10 photos make 45 pairs"):
        build_colmap_database(walk, database, pairs="exhaustive")


def best_partners(database, count, stretch=1):
    """By `glimt.match`, pair by pair."""
    with pycolmap.Database.open(database) as stored:
        names = {image.image_id: image.name for image in stored.read_all_images()}
        coarse = {}
        for i in names:
            scales = np.hypot(*stored.read_keypoints(i)[:, 2:4].T)
            assert (np.diff(scales) < 1e-5).all()
            coarse[i] = stored.read_descriptors(i).data[: retrieval.COARSE_FEATURES]
    scores = {i: [] for i in names}
    for a, b in itertools.combinations(sorted(names), 2):
        if score := len(glimt.match(coarse[a], coarse[b], max_distance=verification.MAX_DISTANCE)):
            scores[a].append((score, b))
            scores[b].append((score, a))
    for a in names:
        scores[a] = sorted({b // stretch: (score, b) for score, b in sorted(scores[a])}.values())
    return {frozenset((names[a], names[b])) for a in names for _, b in scores[a][-count:]}


def test_the_first_pass_finds_neighbours_whatever_their_names(database, tmp_path, monkeypatch):
    monkeypatch.setattr(retrieval, "_SMALLEST_BATCH", 5)
    folder, walk = tmp_path / "photos", Walk(24, (120, 160))
    folder.mkdir()
    place = np.random.default_rng(0).permutation(24)

    def add(numbers, **options):
        for number in numbers:
            walk.photo(place[number]).save(folder / f"{number:04}.jpg")
        steps = []
        report = build_colmap_database(
            folder, database, pairs="similar", progress=lambda *step: steps.append(step), **options
        )
        return report, [done for task, done, _ in steps if task == "Ranking pairs"]

    add(range(13), candidates=3)
    before = pairs_in(database)
    assert before == best_partners(database, 3)
    report, ranked = add(range(13, 24), candidates=3)
    assert (ranked[0], ranked[-1]) == (13 * 12 // 2, 24 * 23 // 2)
    assert pairs_in(database) == before | best_partners(database, 3)
    assert len(report.groups[0]) == 24
    assert named(*itertools.pairwise(np.argsort(place))) <= pairs_in(database)
    report, ranked = add([], candidates=2)
    assert (report.new_pairs, ranked) == (0, [])
    add([], candidates=5)
    assert pairs_in(database) == before | best_partners(database, 5)


def test_a_frames_neighbours_do_not_crowd_out_a_loop(database, tmp_path, monkeypatch):
    """The camera lingers at one place, looks elsewhere, and comes back near the first."""
    monkeypatch.setattr(retrieval, "_SMALLEST_BATCH", 5)
    views = [np.array(Walk(10, (120, 160)).photo(index)) for index in (0, 9, 1)]
    frames = [view[:, left : left + 144].copy() for view in views for left in range(0, 16, 2)]
    video = encode(tmp_path / "clip.mp4", frames)
    report = build_colmap_database(video, database, pairs="similar", candidates=4)
    assert [len(group) for group in report.groups] == [8, 8, 8]
    before = pairs_in(database)
    options = {"pairs": "sequential+similar", "overlap": 4, "candidates": 4}
    report = build_colmap_database(video, database, **options)
    assert {"clip_000000.jpg", "clip_000023.jpg"} <= set(report.groups[0])
    near = {
        frozenset((f"clip_{a:06}.jpg", f"clip_{b:06}.jpg"))
        for a, b in itertools.combinations(range(24), 2)
        if b - a <= 4
    }
    assert pairs_in(database) == before | near | best_partners(database, 4, stretch=4)


@pytest.mark.parametrize("kind", ["all", "shuffled band", "star"])
def test_blocks_hold_each_pair_once_and_few_photos(kind):
    photos = np.random.default_rng(0).permutation(600) + 1
    first, second = np.triu_indices(600, 1)
    chosen = {"all": first >= 0, "shuffled band": second - first <= 10, "star": first == 0}[kind]
    ends = np.sort([photos[first[chosen]], photos[second[chosen]]], axis=0)
    numbers = np.sort(ends[0] * PAIR_BASE + ends[1])
    (pace := blocks.Pace()).note(1000, 0.001)
    cut = list(blocks.BlockPlan(numbers, 64, 1, pace))
    loads = [len(np.unique(block)) for block in cut]
    assert max(loads) <= 64
    np.testing.assert_array_equal(np.sort(np.concatenate(cut) @ [PAIR_BASE, 1]), numbers)
    assert len(numbers) / sum(loads) > {"all": 10, "shuffled band": 5, "star": 0.9}[kind]


def test_the_device_holds_a_bounded_number_of_features(walk, finished, database, monkeypatch):
    held, verify_pairs = [], verification.verify_pairs

    def watched(descriptors, xy, ranges, **options):
        held.append(len(np.unique(ranges[:, ::2])))
        assert len(descriptors) == sum(dict(ranges.reshape(-1, 2).tolist()).values())
        return verify_pairs(descriptors, xy, ranges, **options)

    monkeypatch.setattr(verification, "verify_pairs", watched)
    monkeypatch.setattr(blocks, "FEATURES_PER_BLOCK", 3 * 8192)
    build_colmap_database(walk, database)
    assert max(held) == 3
    assert by_name(database) == by_name(finished)
