"""A MkDocs hook: a page of the API reference for each topic, which mkdocstrings then fills."""

import json
import re
from pathlib import Path

from mkdocs.structure.files import File

STUB = Path(__file__).parents[1] / "src" / "glimt" / "__init__.pyi"
# A public name goes to the topic with the longest prefix of its module.
TOPICS = {
    "Devices and arrays": ("runtime",),
    "Files": ("io",),
    "Filters": ("image.filters", "image.contrast"),
    "Morphology": ("image.morphology",),
    "Masks": ("image.segment", "image.compositing"),
    "Resampling": ("image.resample",),
    "Colour": ("image.color",),
    "Features and matching": ("features",),
    "Neighbours and clouds": ("spatial",),
    "Cameras and poses": ("geometry",),
    "Estimation": ("estimation",),
    "Fusion": ("fusion", "spatial.mesh"),
    "Whole jobs": ("pipelines",),
}
# The other members of these classes serve the kernels and the back ends.
MEMBERS = {"Array": ["numpy", "astype", "all", "any"], "Device": ["synchronize"]}


def names_by_topic() -> dict[str, list[str]]:
    topic_of = {package: topic for topic, packages in TOPICS.items() for package in packages}
    found: dict[str, list[str]] = {topic: [] for topic in TOPICS}
    for module, name in re.findall(r"^from \.(\S+) import \(?\s*(\w+)", STUB.read_text(), re.M):
        found[topic_of[max(filter(module.startswith, topic_of), key=len)]].append(name)
    return {topic: sorted(names, key=str.lower) for topic, names in found.items()}


def path_of(topic: str) -> str:
    return f"api/{topic.lower().replace(' ', '-')}.md"


def entry(name: str) -> str:
    if name not in MEMBERS:
        return f"::: glimt.{name}\n"
    options = {"members": MEMBERS[name], "merge_init_into_class": False}
    return f"::: glimt.{name}\n    options: {json.dumps(options)}\n"


def on_config(config):
    section = next(item for item in config.nav if "API" in item)
    section["API"] = ["api/index.md", *({topic: path_of(topic)} for topic in TOPICS)]


def on_files(files, config):
    index = ["# API\n\nThese names are public, as is the command line. All else may change."]
    for topic, names in names_by_topic().items():
        page = "\n".join([f"# {topic}\n", *map(entry, names)])
        files.append(File.generated(config, path_of(topic), content=page))
        index += f"## {topic}", ", ".join(f"[`{name}`][glimt.{name}]" for name in names)
    files.append(File.generated(config, "api/index.md", content="\n\n".join(index)))
