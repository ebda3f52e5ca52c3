"""Draw images/performance.png from the tables of performance.md: python docs/build_chart.py"""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent
ON_HOST = {"OpenCV", "SciPy", "pycolmap", "Ceres", "Open3D"}
ON_GPU = {"NPP", "CuPy", "PyTorch"}
GPU, CPU, SWEEP = "H100", "Two CPU cores", "The CPU, by processor time"


def tables(text):
    """Each one's heading, its columns' names, and its rows."""
    heading = ""
    for title, table in re.findall(r"^#+ (.*)\n|((?:^\|.*\n)+)", text, re.MULTILINE):
        heading = title or heading
        if table:
            head, _, *rows = ([c.strip() for c in r.split("|")[1:-1]] for r in table.splitlines())
            yield heading, head, rows


def number(cell):
    found = re.fullmatch(r"([\d,.]+)( [mu]s)?", cell)
    return found and float(found[1].replace(",", ""))


def cases(text):
    """For each panel, each case's name, glimt's time and the other libraries' times."""
    panels = {GPU: {}, CPU: {}, SWEEP: {}}
    for heading, head, rows in tables(text):
        columns, family = [re.sub(r",.*|`", "", name) for name in head], ""
        for row in rows:
            name, times = row[0].replace("`", ""), dict(zip(columns, map(number, row), strict=True))
            if heading == "Libraries measured separately":
                panels[GPU][name][1][row[1]] = times["Time"]
                continue
            if name.startswith("The same"):
                name = family + name.removeprefix("The same")
            else:
                family = name.rsplit(",", 1)[0]
            if operation := {"Erosion": "Erode", "Medians": "Median"}.get(heading):
                name = f"{operation} {name[0].lower() + name[1:]}"
            # In a table of both machines, the host's libraries ran beside `cpu`.
            gpu_peers = ON_GPU if "glimt cpu" in columns else ON_GPU | ON_HOST
            host_panel = SWEEP if head[0] == "A frame" or "processor time" in head[0] else CPU
            for panel, ours, peers in (
                (GPU, "glimt cuda", gpu_peers),
                (host_panel, "glimt cpu", ON_HOST),
            ):
                others = {peer: times[peer] for peer in sorted(peers) if times.get(peer)}
                if times.get(ours):
                    panels[panel][name] = times[ours], others
    return panels


def draw(axes, title, found):
    found = {name: (ours, others) for name, (ours, others) in found.items() if others}
    peers = [min(others, key=others.get) for _, others in found.values()]
    ratios = [min(others.values()) / ours for ours, others in found.values()]
    colors = ["#2a7f62" if ratio >= 1 else "#c8402e" for ratio in ratios]
    axes.barh(list(found), [ratio - 1 for ratio in ratios], left=1, color=colors)
    for row, (peer, ratio) in enumerate(zip(peers, ratios, strict=True)):
        label = f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:#.2g}"
        axes.text(1.05 * max(ratio, 1), row, f"{label}x {peer}", va="center", fontsize=9)
    axes.set(xscale="log", xlim=(0.8 * min(1, *ratios), 4 * max(ratios) ** 1.5), title=title)
    axes.set(xlabel="Speed, against the fastest other library", ylim=(len(found) - 0.4, -0.6))
    axes.set_xticks([10**power for power in range(4) if 10**power <= 2 * max(ratios)])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.axvline(1, color="black", linewidth=0.8)


def main():
    panels = cases((DOCS / "performance.md").read_text(encoding="utf-8"))
    figure = Figure(figsize=(20, 13), layout="constrained")
    for axes, (title, found) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        draw(axes, title, found)
    figure.savefig(DOCS / "images" / "performance.png", dpi=90)


if __name__ == "__main__":
    main()
