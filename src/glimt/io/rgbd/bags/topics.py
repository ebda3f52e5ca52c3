"""Which of a bag's topics are the colour and the depth."""

import re
from contextlib import suppress
from typing import Any

from glimt.io.rgbd.bags.bag import Bag
from glimt.io.rgbd.bags.images import encoding_of, may_be_depth

Samples = dict[str, Any]  # each image topic's first message, or None if it is damaged
Rank = tuple[int, ...]  # what speaks for a topic, the weightiest first

_NO_PICTURE = re.compile(r"confidence|disparity|mask|segment|normals|semantic")
_INFRARED = re.compile(r"infra|(?<![a-z])ir(?![a-z])")
_COLOR_FOLDER = re.compile(r"/(colou?r|rgb)(_\d+)?/")
_REGISTERED = re.compile(r"align|regist|to_(colou?r|rgb)")
_TRANSPORT = re.compile(r"/compressed(depth)?$", re.IGNORECASE)
_MOST_TRIED = 3  # messages, for one that is not damaged


def choose_topics(bag: Bag, color: str | None, depth: str | None) -> tuple[str, str]:
    """The given ones, else the likeliest. A tie, as between two cameras, is refused."""
    samples = {name: first_message(bag, name) for name in bag.named("Image", "CompressedImage")}
    color, depth = (name and _given(bag, samples, name) for name in (color, depth))
    usable = [name for name in samples if samples[name] and not _NO_PICTURE.search(name.lower())]
    depths = [n for n in usable if may_be_depth(samples[n]) and not _INFRARED.search(n.lower())]
    if not color:
        others = [name for name in usable if name not in (*depths, depth)]
        ranks = {n: _color_rank(n, samples[n], [depth] if depth else depths) for n in others}
        color = _best(bag, samples, "color", ranks)
    if not depth:
        ranks = {name: _depth_rank(name, color, samples) for name in depths if name != color}
        depth = _best(bag, samples, "depth", ranks)
    if not may_be_depth(samples[depth]):
        raise ValueError(f"in {bag.path}, {depth} is not 16-bit or float depth: {_listed(samples)}")
    return color, depth


def first_message(bag: Bag, topic: str) -> Any:
    for number in range(min(bag.count(topic), _MOST_TRIED)):
        with suppress(ValueError):
            return bag.message(topic, number)
    return None


def frame_of(message: Any) -> str:
    return str(message.header.frame_id).strip("/")


def says_registered(topic: str) -> bool:
    return bool(_REGISTERED.search(topic.lower()))


def without_transport(topic: str) -> str:
    return _TRANSPORT.sub("", topic)


def shared_folders(first: str, second: str) -> int:
    """How many namespaces two topics start with in common."""
    pairs = list(zip(first.split("/")[1:-1], second.split("/")[1:-1], strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _given(bag: Bag, samples: Samples, name: str) -> str:
    """As in ROS, a topic's name also stands for its compressed forms."""
    wanted = "/" + name.strip("/")
    found = [n for n in samples if samples[n] and wanted in (n, without_transport(n))]
    if not found:
        raise ValueError(f"{bag.path} has no images on {name}: {_listed(samples)}")
    return _least_lossy(found)


def _color_rank(name: str, sample: Any, depths: list[str]) -> Rank:
    is_gray = encoding_of(sample).startswith(("mono", "8uc1", "16uc1"))
    nearness = max((shared_folders(name, depth) for depth in depths), default=0)
    is_named = bool(_COLOR_FOLDER.search(name.lower()))
    return nearness > 0, not is_gray, is_named, nearness, "rect" in name


def _depth_rank(name: str, color: str, samples: Samples) -> Rank:
    is_registered = frame_of(samples[name]) == frame_of(samples[color]) or says_registered(name)
    nearness = shared_folders(name, color)
    return (
        nearness > 0,
        "depth" in name.lower(),
        is_registered,
        nearness,
        "rect" in name,
        "raw" in name,
    )


def _best(bag: Bag, samples: Samples, kind: str, ranks: dict[str, Rank]) -> str:
    if not ranks:
        raise ValueError(f"{bag.path} has no topic with {kind} images: {_listed(samples)}")
    tied = [name for name in ranks if ranks[name] == max(ranks.values())]
    if len(set(map(without_transport, tied))) > 1:
        raise ValueError(f"{bag.path} has {' and '.join(tied)}: choose with --{kind}-topic")
    return _least_lossy(tied)


def _least_lossy(forms: list[str]) -> str:
    """Of one topic's raw, compressedDepth and compressed forms, the first in that order."""
    return min(forms, key=lambda name: (name != without_transport(name), -len(name)))


def _listed(samples: Samples) -> str:
    topics = [f"{name} ({encoding_of(m) if m else 'damaged'})" for name, m in samples.items()]
    return f"its images are {', '.join(topics)}" if topics else "it has no images"
