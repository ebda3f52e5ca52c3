"""Draw images/performance.png from the tables of performance.md: python docs/build_chart.py"""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent
PEERS = ("NPP", "CuPy", "PyTorch", "OpenCV", "SciPy", "pycolmap")
PANELS = {"H100": "glimt `cuda`", "Two CPU cores": "glimt `cpu`"}


def gains(section, ours):
    """Each timed case, the fastest other library, and how many times faster glimt is."""
    for table in re.findall(r"(?:^\|.*\n)+", section, re.MULTILINE):
        head, _, *rows = ([c.strip() for c in r.split("|")[1:-1]] for r in table.splitlines())
        for name, *cells in rows if "econds" in head[0] else ():
            times = {
                k: float(v.replace(",", "")) for k, v in zip(head[1:], cells, strict=True) if v
            }
            if peers := [peer for peer in PEERS if peer in times and ours in times]:
                best = min(peers, key=times.get)
                yield name.replace("`", ""), best, times[best] / times[ours]


def main():
    text = (DOCS / "performance.md").read_text(encoding="utf-8")
    sections = dict(re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", text, re.MULTILINE))
    figure = Figure(figsize=(15, 8), layout="constrained")
    for axes, (title, ours) in zip(figure.subplots(1, 2), PANELS.items(), strict=True):
        names, peers, ratios = zip(*gains(sections[title], ours), strict=True)
        colors = ["#2a7f62" if ratio >= 1 else "#c8402e" for ratio in ratios]
        axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color=colors)
        for row, (peer, ratio) in enumerate(zip(peers, ratios, strict=True)):
            label = f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:#.2g}"
            axes.text(1.05 * max(ratio, 1), row, f"{label}x {peer}", va="center", fontsize=9)
        axes.set(xscale="log", xlim=(0.8 * min(1, *ratios), 2 * max(ratios) ** 1.35), title=title)
        axes.set(xlabel="Speed, against the fastest other library", ylim=(len(names) - 0.4, -0.6))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.axvline(1, color="black", linewidth=0.8)
    figure.savefig(DOCS / "images" / "performance.png", dpi=90)


if __name__ == "__main__":
    main()
