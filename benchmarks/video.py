"""Frames a second from a 1080p H.264 file to a detector's input on the device, opening included."""

import functools
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import glimt
from benchmarks import peers
from benchmarks.features import data_folder
from benchmarks.timing import Case
from benchmarks.yuv import MEAN, STD
from glimt.io.video import nvdec

SIDE, HEIGHT, GRAY = 640, 360, 114
MARGIN = (SIDE - HEIGHT) // 2
REPEATS, RUNS = 10, 3


def _repeated(source, target):
    """Copies the packets `REPEATS` times over, and gives their number."""
    import av

    with av.open(source) as old, av.open(target, "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        packets = [packet for packet in old.demux(video=0) if packet.size]
        length = sum(packet.duration for packet in packets)
        for start in range(0, REPEATS * length, length):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                copy.pts, copy.dts = start + packet.pts, start + packet.dts
                copy.is_keyframe, copy.time_base = packet.is_keyframe, packet.time_base
                copy.duration, copy.stream = packet.duration, stream
                new.mux(copy)
    return REPEATS * len(packets)


def _last_frame_by_pillow(path):
    import av

    with av.open(path) as container:
        *_, frame = container.decode(video=0)
    canvas = Image.new("RGB", (SIDE, SIDE), (GRAY,) * 3)
    canvas.paste(frame.to_image().resize((SIDE, HEIGHT), Image.Resampling.BILINEAR), (0, MARGIN))
    return np.asarray(canvas)


def _with_glimt(device, decoder, path):
    fitting = {"resize": (SIDE, SIDE), "fit": "pad", "cval": GRAY}
    tensor = {"layout": "chw", "dtype": "float16", "mean": MEAN, "std": STD}
    return glimt.read_video(
        path, decoder=decoder, on_device=True, device=device, **fitting, **tensor
    )


def _with_torch(torch, ffmpeg_resizes, path):
    import av

    mean, std = (torch.tensor(values, device="cuda").view(3, 1, 1) for values in (MEAN, STD))
    converter, functional = av.video.reformatter.VideoReformatter(), torch.nn.functional
    size = {"width": SIDE, "height": HEIGHT} if ffmpeg_resizes else {}
    with av.open(path) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for frame in container.decode(video=0):
            rgb = converter.reformat(frame, format="rgb24", **size).to_ndarray()
            pixels = torch.from_numpy(rgb).cuda().permute(2, 0, 1)[None].float()
            if not ffmpeg_resizes:
                pixels = functional.interpolate(
                    pixels, (HEIGHT, SIDE), mode="bilinear", antialias=True
                )
            pixels = functional.pad(pixels[0], (0, 0, MARGIN, MARGIN), value=GRAY)
            yield ((pixels / 255 - mean) / std).half()


def _readers(devices):
    for device in devices:
        if nvdec.is_available(device):
            yield f"glimt {device}, NVDEC", functools.partial(_with_glimt, device, "nvdec")
        yield f"glimt {device}", functools.partial(_with_glimt, device, "software")
    if torch := peers.on_gpu("torch"):
        yield "PyAV and PyTorch", functools.partial(_with_torch, torch, False)
        yield "PyAV and PyTorch, FFmpeg resizing", functools.partial(_with_torch, torch, True)


def _timed(read, path):
    """The seconds until the last tensor is on the host, that tensor, and the count of frames."""
    start, count = time.perf_counter(), 0
    for tensor in read(path):  # noqa: B007
        count += 1
    last = np.asarray(tensor.cpu() if hasattr(tensor, "cpu") else tensor)
    return time.perf_counter() - start, last, count


def to_tensors(devices):
    source = data_folder() / "scenes" / "golf.mov"
    expected = _last_frame_by_pillow(source)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "long.mp4")
        frames = _repeated(source, path)
        for name, read in _readers(devices):
            _timed(read, source)  # compiles
            seconds, lasts, counts = zip(*(_timed(read, path) for _ in range(RUNS)), strict=True)
            levels = (lasts[-1].transpose(1, 2, 0) * STD + MEAN) * 255
            assert set(counts) == {frames}
            assert np.abs(levels - expected).mean() < 1.5
            yield name, frames / statistics.median(seconds)


CASES = [Case("Video: 1080p H.264 to letterboxed float16 tensors", "frames/s", to_tensors, True)]
