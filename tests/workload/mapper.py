import numpy as np

from glimt.pipelines.reconstruction.mapper.correspondences import Correspondences
from tests.pipelines.reconstruction.mapper import scenes


def tracks(device, _):
    world = scenes.orbit(24)
    few = world._replace(poses=world.poses[:3])
    scene = scenes.matched(few)
    source, target = few.poses[scene.pairs.T]
    with device.scope():
        found, pairs = Correspondences(scene, device), np.arange(len(scene.pairs))
        tracks = found.tracks(pairs, target @ np.linalg.inv(source), 2)
        return [found.rays.numpy(), tracks.keypoint, tracks.lengths]


PARTS = [tracks]
