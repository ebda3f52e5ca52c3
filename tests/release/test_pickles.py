"""The release's pickles still load, and today's name nothing that could move."""

import inspect
import io
import pickle
import sys
import typing
from pathlib import Path

import pytest

import glimt
from tests.helpers import run_python
from tests.release.samples import assert_holds, observed, samples

PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the pickles hold POSIX paths")

# Only pickle imports glimt here, as in a program that never names it.
LOAD_ALL = """
import pathlib, pickle

then = pickle.loads(pathlib.Path("observed.pickle").read_bytes())
for path in sorted(pathlib.Path("pickles").iterdir()):
    loaded = {name: pickle.loads(data) for name, data in pickle.loads(path.read_bytes()).items()}
    import glimt
    from tests.release.samples import assert_holds, observed

    for name, seen in then.items():
        assert_holds(observed(loaded.pop(name)), seen, name)
    assert all(thing is getattr(glimt, name.split(".")[1]) for name, thing in loaded.items())
    print(path.stem, len(loaded))
"""


class PublicUnpickler(pickle.Unpickler):
    def find_class(self, module, name):
        if module.startswith("glimt"):
            assert (module, name in glimt.__all__) == ("glimt", True), f"{module}.{name} is private"
        return super().find_class(module, name)


def released_pickles():
    return pickle.loads(Path("pickles/4.pickle").read_bytes())


def test_the_samples_cover_every_class_that_the_release_could_pickle(stored, released):
    covered = {seen["kind"] for seen in stored.values()}
    assert set(released["members"]) - covered == {"RGBDTracker"}  # which held a lock


@pytest.mark.usefixtures("cpu", "stored")
def test_old_pickles_of_every_protocol_load_and_work_in_a_fresh_process():
    assert run_python(LOAD_ALL).splitlines() == [f"{protocol} 61" for protocol in range(6)]


def test_an_old_pickle_of_a_trackers_alignment_loads():
    alignment = pickle.loads(
        b"cglimt.pipelines.tracking.alignment\nAlignment\n(F1.5\nF2\nF3\nF4\ntR."
    )
    assert (alignment.zoom, alignment.x, alignment.y, alignment.parallax) == (1.5, 2, 3, 4)


def test_a_name_that_never_existed_is_still_an_error():
    with pytest.raises(AttributeError, match="Nothing"):
        pickle.loads(b"cglimt.features.results\nNothing\n.")
    with pytest.raises(ModuleNotFoundError):
        pickle.loads(b"cglimt.features.nothing\nFeatures\n.")


@pytest.mark.parametrize("name", glimt.__all__)
def test_a_public_class_or_function_is_pickled_by_its_public_name(name):
    thing = getattr(glimt, name)
    assert pickle.dumps(thing, 0).startswith(f"cglimt\n{name}\n".encode()), "add util.public"


def test_the_annotations_of_public_classes_still_resolve(released):
    for name in set(released["members"]) - {
        "RGBDSequence"
    }:  # it names a class that it does not import
        kind = getattr(glimt, name)
        assert typing.get_type_hints(kind).keys() >= inspect.get_annotations(kind).keys()


@pytest.mark.usefixtures("cpu", "stored")
def test_new_pickles_hold_only_public_names_and_all_of_the_object():
    old = {f"old {name}": pickle.loads(data) for name, data in released_pickles().items()}
    made = samples(old["old CollectionReport"])
    for name, sample in (made | {k: v for k, v in old.items() if "glimt." not in k}).items():
        seen = observed(sample)
        for protocol in PROTOCOLS:
            loaded = PublicUnpickler(io.BytesIO(pickle.dumps(sample, protocol))).load()
            assert_holds(observed(loaded), seen, name)
