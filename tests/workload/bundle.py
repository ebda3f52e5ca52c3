from tests import scenes


def reprojection(device, rng):
    model = scenes.with_noise(scenes.orbit(rng, 6, 10, 3, list(scenes.CAMERAS.values())), rng)
    return [model.reprojection_errors(device=device)]


PARTS = [reprojection]
