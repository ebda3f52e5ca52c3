from functools import partial

import numpy as np

import glimt
from glimt.pipelines.tracking.links import records as links
from glimt.pipelines.tracking.links.linker import OWN_SLOT, Linker
from glimt.pipelines.tracking.places.signatures import signing
from glimt.pipelines.tracking.sensor import self_calibration as sensor
from glimt.pipelines.tracking.sensor.alignment import Alignment, Scorer
from glimt.pipelines.tracking.sensor.rig import given_rig
from glimt.pipelines.tracking.views.intake import (
    cleaning,
    keeping_features,
    keeping_surface,
    registering,
)
from glimt.pipelines.tracking.views.store import Views
from tests.helpers import random_image


def tracking(device, rng):
    """Two views of a bumpy slope, with features that are made up."""
    color, (y, x) = random_image(rng, (24, 28, 3), np.uint8), np.mgrid[:12, :14]
    raw = (1000 + 9 * x + (y - 6) ** 2).astype(np.uint16)
    camera = glimt.Camera(30, 30, 14, 12, distortion=(0.1, 0, 0.01, 0))
    settings = glimt.RGBDTracker(
        camera, depth_scale=0.001, max_features=32, depth_noise=0.02
    )._settings
    rig = given_rig(settings, (24, 28), (12, 14)).aligned(Alignment(0.95, 0.5, 0, -1))
    places, ones = rng.uniform(0, 23, (20, 2)), np.ones(20, np.float32)
    descriptors = random_image(rng, (20, 128), np.uint8)
    with (device := glimt.asarray(raw, device=device).device).scope():
        put = partial(glimt.asarray, device=device)
        views = Views(device, settings, rig)
        linker = Linker(views, pairs=2)
        row, count = linker.row, linker.count
        metres, registered, corrected = (put(np.zeros(raw.shape, np.float32)) for _ in range(3))
        cleaning(put(raw), metres, settings, rig).run()
        registering(metres, registered, rig).run()
        sensor.corrected_depth(put(raw), corrected, 0.001, np.full(sensor.TERMS, 0.01))
        keeping_surface(views, row, put(color), metres, rig).run()
        for is_first in (True, False):
            xy = put(np.float32(places + 0.1 * is_first))
            features = put(descriptors), xy, put(ones), put(ones), put(np.int32([20]))
            keeping_features(views, row, count, features, rig).run()
            if is_first:
                for launch in signing(
                    put(descriptors[:3]), put(np.int32([3])), views.part(row, "signature")
                ):
                    launch.run()
                views.keep(0, row)
        scores = views.places.start_scoring(views.part(row, "signature"))
        rest = np.eye(4).ravel(), np.eye(4)[:3].ravel(), 0.01, 0.01
        by_matches = links.WITH_ICP, 0, 0, 0, 1, 20, 1, *rest
        by_shape = links.BY_SHAPE, OWN_SLOT, 0, 0, 0, 0, 0, *rest
        linker.start(np.array([by_matches, by_shape], links.REQUEST))
        found = linker.finish()
        scorer = Scorer(put(color), np.float32([[14, 12, 1, 0], [13, 11, 1, 1]]), camera)
        results = [found.view(np.uint32), scores()]
        return [*results, registered, corrected, scorer.scores(np.eye(4))]


PARTS = [tracking]
