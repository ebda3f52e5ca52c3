from functools import partial
from types import SimpleNamespace

import numpy as np

import glimt
from glimt.pipelines.tracking.alignment import Alignment, Scorer
from glimt.pipelines.tracking.links import measure_links
from glimt.pipelines.tracking.views import Views
from tests.helpers import random_image


def tracking(device, rng):
    """Two views of a bumpy slope, with features that are made up."""
    color, (y, x) = random_image(rng, (24, 28, 3), np.uint8), np.mgrid[:12, :14]
    raw = (1000 + 9 * x + (y - 6) ** 2).astype(np.uint16)
    camera = glimt.Camera(30, 30, 14, 12, distortion=(0.1, 0, 0.01, 0))
    tracker = glimt.RGBDTracker(camera, depth_scale=0.001, max_features=32)
    places, sizes = rng.uniform(0, 23, (20, 2)), np.ones(20, np.float32)
    descriptors = random_image(rng, (20, 128), np.uint8)
    with (device := glimt.asarray(raw, device=device).device).scope():
        put = partial(glimt.asarray, device=device)
        views = Views(device, tracker._settings, (24, 28), (12, 14))
        views.align(Alignment(0.95, 0.5, 0, -1))
        metres = views.cleaned(put(raw))
        for slot in (0, 1):
            xy = put(np.float32(places + 0.1 * slot))
            found = SimpleNamespace(xy=xy, scale=put(sizes), depth=put(sizes))
            found.descriptors = put(descriptors)
            views.keep(slot, put(color), metres, found)
        links = measure_links(views, 1, 20, np.array([20, 0]))
        scorer = Scorer(put(color), np.float32([[14, 12, 1, 0], [13, 11, 1, 1]]), views.intrinsics)
        return [links[:1].view(np.float32)[:-2], views.registered(metres), scorer.scores(np.eye(4))]


PARTS = [tracking]
