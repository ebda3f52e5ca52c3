"""Write api.md from the docstrings: python docs/build_api.py"""

import inspect
import re
from pathlib import Path

import glimt

TOPICS = {
    "runtime": "Devices and arrays",
    "io": "Files",
    "image.filters": "Filters",
    "image.morphology": "Morphology",
    "image.contrast": "Contrast",
    "image.segment": "Masks",
    "image.compositing": "Compositing",
    "image.resample": "Resampling",
    "image.color": "Colour",
    "features": "Features and matching",
    "spatial": "Neighbours and clouds",
    "geometry": "Cameras and poses",
    "estimation": "Estimation",
    "fusion": "Fusion",
    "pipelines": "Whole jobs",
}
STUB = Path(glimt.__file__).with_suffix(".pyi").read_text(encoding="utf-8")
HOMES = {name: module for module, name in re.findall(r"from \.(\S+) import (\w+)", STUB)}
LISTS = ("Parameters", "Attributes", "Raises", "Returns")
# Users never construct these, and need only some of their methods.
MADE_BY_GLIMT = {"Array": ["numpy"], "Device": ["synchronize"], "DeviceError": []}


def signature(name, function):
    found = inspect.signature(function)
    parameters = [
        p.replace(annotation=p.empty) for p in found.parameters.values() if p.name != "self"
    ]
    text = str(found.replace(parameters=parameters, return_annotation=found.empty))
    return name + re.sub(r"<class '(?:numpy\.)?(\w+)'>", r"\1", text)


def as_list(section):
    """numpydoc's unindented heads with their indented text, as bullets."""
    items = []
    for head, text in re.findall(r"^(\S.*)((?:\n +.*)*)", section, re.MULTILINE):
        name, _, kind = head.partition(" : ")
        head = f"`{name}` ({kind})" if kind else head
        items.append(f"- {head}{':' * bool(text)} {' '.join(text.split())}".rstrip())
    return "\n".join(items)


def markdown(docstring):
    summary, *rest = re.split(r"^(\w[\w ]*)\n-{4,}\n", docstring, flags=re.MULTILINE)
    parts = [summary.strip()]
    for title, section in zip(rest[::2], rest[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{section.strip()}\n```")
        else:
            is_list = title in LISTS and (title != "Returns" or "\n " in section)
            parts.append(f"{title}:\n\n{as_list(section) if is_list else section.strip()}")
    return re.sub(r"(?<!`)``(?!`)", "`", "\n\n".join(parts))


def entry(name, thing, depth):
    is_called = inspect.isfunction(thing) or (
        inspect.isclass(thing)
        and name not in MADE_BY_GLIMT
        and ("Parameters\n" in thing.__doc__ or "Attributes\n" not in thing.__doc__)
    )
    call = name.replace(".__call__", "(...)")
    parts = [f"{'#' * depth} `{call}`"]
    parts += [f"`{signature(name.split('.')[-1], thing)}`"] if is_called else []
    return "\n\n".join([*parts, markdown(inspect.getdoc(thing))])


def members(kind):
    chosen = MADE_BY_GLIMT.get(kind.__name__)
    for name in vars(kind):
        member = getattr(kind, name, None)
        is_public = (
            name == "__call__" or not name.startswith("_") if chosen is None else name in chosen
        )
        is_own_entry = isinstance(member, property) and member.__doc__  # or under Attributes
        if is_public and (inspect.isfunction(member) or is_own_entry):
            assert member.__doc__, f"{kind.__name__}.{name} has no docstring"
            yield name, member


def page():
    parts = [
        "# API reference",
        "Everything in `glimt.__all__`. `build_api.py` makes this page from the docstrings.",
    ]
    for package, title in TOPICS.items():
        parts.append(f"## {title}")
        for name in sorted(glimt.__all__, key=str.lower):
            if HOMES[name].startswith(package):
                thing = getattr(glimt, name)
                parts.append(entry(name, thing, 3))
                if inspect.isclass(thing):
                    parts += [entry(f"{name}.{key}", member, 4) for key, member in members(thing)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")
