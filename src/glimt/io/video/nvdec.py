"""Decoding on NVIDIA's video engine, NVDEC, through PyNvVideoCodec.

PyAV still reads the container and decodes the first frame. So the tags, the frames' numbers and the
errors are the software decoder's, and NVDEC's first frame is checked against that one.
"""

import re
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from glimt.image.color.formats import FORMATS, Format
from glimt.io.video.clips import Frame
from glimt.io.video.containers import decoded, opened
from glimt.runtime.array import Array
from glimt.runtime.copying import copy_into
from glimt.runtime.device import Buffer, Device
from glimt.runtime.errors import DeviceError
from glimt.util.extras import how_to_install


class _Codec(NamedTuple):
    name: str  # NVDEC's
    bitstream_filter: str
    setup: re.Pattern[bytes]  # finds what states the size and the format, in a key frame's packet


def _nal_unit(header: bytes) -> re.Pattern[bytes]:
    """From one start code to the next."""
    return re.compile(rb"\x00\x00\x01" + header + rb".*?(?=\x00\x00[\x00\x01])", re.DOTALL)


# Only codecs whose standards fix every bit of the result. The patterns find H.264's and HEVC's
# sequence parameter set, and what follows the sync code that is a VP9 key frame's second to fourth
# byte. VP9 does not escape its picture data, so the same three bytes may come again.
CODECS = {
    "h264": _Codec("H264", "h264_mp4toannexb", _nal_unit(rb"[\x27\x47\x67]")),
    "hevc": _Codec("HEVC", "hevc_mp4toannexb", _nal_unit(rb"\x42\x01")),
    "vp9": _Codec("VP9", "null", re.compile(rb"\A.\x49\x83\x42.{5}", re.DOTALL)),
}
_SETUP_BYTES = 1 << 16
# How NVDEC stores each of FFmpeg's formats. Deep samples lie in the high bits.
_SURFACES = {
    "yuv420p": FORMATS["nv12"],
    "yuv420p10le": FORMATS["p010le"],
    "yuv420p12le": FORMATS["p012le"],
    "yuv444p": FORMATS["yuv444p"],
    "yuv444p10le": Format("yuv444p10msble", 3, False, False, 10, 6),
    "yuv444p12le": Format("yuv444p12msble", 3, False, False, 12, 4),
}
# CuPy keeps freed memory for the stream that allocated it, so later videos use the same streams.
_idle_queues: defaultdict[Device, list[Any]] = defaultdict(list)


class UnsupportedError(Exception):
    """NVDEC cannot give this stream's frames as the software decoder does."""


def is_available(device: Device | None) -> bool:
    try:
        require(device)
    except (DeviceError, ImportError):
        return False
    return True


def require(device: Device | None) -> Device:
    if device is None or _gpu_index(device) is None:
        raise DeviceError(f"NVDEC needs a CUDA device, but this call runs on {device}")
    _library()
    return device


def _gpu_index(device: Device) -> int | None:
    kind, _, index = device.name.partition(":")
    return int(index) if kind == "cuda" else None


def _library() -> Any:
    try:
        import PyNvVideoCodec
    except ImportError:
        raise ImportError(f"NVDEC needs PyNvVideoCodec: {how_to_install('nvdec')}") from None
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
        raise DeviceError(
            f"NVDEC needs the driver's video libraries ({reason}): "
            "in a container, add 'video' to NVIDIA_DRIVER_CAPABILITIES"
        ) from None
    return PyNvVideoCodec


def read(
    name: str, numbers: range, device: Device, first: Any, reference: Frame
) -> Generator[Frame, None, None]:
    """`first` is the software decoder's first frame, and `reference` what that makes of it."""
    format = _SURFACES.get(first.format.name.replace("yuvj", "yuv"))
    with opened(name) as (container, stream):
        codec = stream.codec_context.name
        if codec not in CODECS or format is None or (format.planes == 3 and codec != "hevc"):
            raise UnsupportedError(f"it is {codec} in {first.format.name}")
        if first.interlaced_frame:  # PyNvVideoCodec would deinterlace it
            raise UnsupportedError("it is interlaced")
        if first.height % 2 or first.width % 2:
            raise UnsupportedError("its width or height is odd")
        with closing(_Session(device, stream, format, first)) as session:
            surfaces = decoded(name, container, stream, session.decode)
            number = None
            for number, surface in zip(range(numbers.stop), surfaces, strict=False):
                if number and number not in numbers:
                    continue
                samples = session.copy(surface)
                if not number and not _has_luma(samples, format, reference):
                    raise UnsupportedError("its first frame comes out differently")
                if number in numbers:
                    yield reference._replace(
                        number=number, planes=(samples,), format=format, decoder="nvdec"
                    )
    if number is None:
        raise UnsupportedError("it gives no frames")


def _has_luma(samples: Array, format: Format, reference: Frame) -> bool:
    luma = samples.part(0, reference.size).numpy()
    return bool(np.array_equal(luma >> format.shift, reference.planes[0]))


class _Surface(NamedTuple):
    pts: int | None
    frame: Any  # PyNvVideoCodec's; the next packet may overwrite its memory


class _Timeline:
    """Which of NVDEC's frames the software decoder would give too."""

    def __init__(self, first_pts: int | None) -> None:
        self._first_pts = first_pts
        self._hidden: set[int] = set()  # the times of frames that an edit list leaves out
        self._has_begun = self._hides_later_frames = self._edit_is_over = False

    def add(self, packet: Any) -> None:
        if self._first_pts is None or packet.pts is None:
            return
        if packet.is_discard:
            self._hidden.add(packet.pts)
            self._hides_later_frames |= self._has_begun or packet.pts > self._first_pts
        self._edit_is_over |= self._hides_later_frames and packet.is_keyframe
        if self._edit_is_over and not packet.is_discard:  # its time may be a hidden frame's too
            raise UnsupportedError("its edit list has several parts")

    def shows(self, pts: int | None) -> bool:
        if pts is None or self._first_pts is None:
            return True
        # Only leading frames are early: where recordings were joined, time starts again.
        self._has_begun |= pts >= self._first_pts
        return self._has_begun and pts not in self._hidden


class _Session:
    """One stream's decoder. It and the copies of its frames share a CUDA stream of their own."""

    def __init__(self, device: Device, stream: Any, format: Format, first: Any) -> None:
        from av.bitstream import BitStreamFilterContext

        self._device, self._library = device, _library()
        self._codec = codec = CODECS[stream.codec_context.name]
        self._filter = BitStreamFilterContext(codec.bitstream_filter, stream)
        self._shape, self._dtype = (format.samples(first.height, first.width),), format.dtype
        self._timeline, self._has_times = _Timeline(first.pts), first.pts is not None
        self._setup: set[bytes] | None = None
        with device.scope():
            try:
                self._queue = _idle_queues[device].pop()
            except IndexError:
                self._queue = device.side_queue()
            with self._queue:
                self._decoder = self._call(
                    self._library.CreateDecoder,
                    gpuid=_gpu_index(device),
                    codec=getattr(self._library.cudaVideoCodec, codec.name),
                    cudastream=device.queue_id(),
                    usedevicememory=True,
                )

    def close(self) -> None:
        with self._device.scope(), self._queue:
            self._device.marker()()  # copies may still be reading the decoder's memory
            del self._decoder
        _idle_queues[self._device].append(self._queue)

    def decode(self, packet: Any) -> Iterator[_Surface]:
        if packet is None:
            yield from self._surfaces(self._library.PacketData())  # an empty one flushes
            return
        if packet.is_corrupt:
            raise UnsupportedError("it is damaged")
        self._timeline.add(packet)
        for part in self._filter.filter(packet):
            self._check_setup(part)
            data = self._library.PacketData()
            data.bsl_data, data.bsl, data.pts = part.buffer_ptr, part.size, part.pts or 0
            yield from self._surfaces(data)

    def copy(self, surface: _Surface) -> Array:
        with self._device.scope(), self._queue:
            samples = Array.empty(self._device, self._shape, self._dtype)
            if surface.frame.framesize() != samples.nbytes:
                raise UnsupportedError("its frames come out in another size")
            memory = Buffer(surface.frame, surface.frame.GetPtrToPlane(0), samples.buffer.stream)
            copy_into(samples, Array(self._device, memory, self._shape, self._dtype))
        return samples

    def _check_setup(self, packet: Any) -> None:
        """Where the size changes in mid-stream, NVDEC scales the frames to the old one."""
        if not packet.is_keyframe:
            if self._setup is None:
                raise UnsupportedError("it does not start with a key frame")
            return
        found = set(self._codec.setup.findall(memoryview(packet)[:_SETUP_BYTES]))
        if self._setup is None:
            self._setup = found
        elif not found <= self._setup:
            raise UnsupportedError("its format changes in mid-stream")

    def _surfaces(self, data: Any) -> Iterator[_Surface]:
        for frame in self._call(self._decoder.Decode, data):
            pts = frame.timestamp if self._has_times else None
            if self._timeline.shows(pts):
                yield _Surface(pts, frame)

    def _call(self, function: Any, *arguments: Any, **options: Any) -> Any:
        try:
            with self._device.scope():
                return function(*arguments, **options)
        except Exception as error:  # the library's own classes share no narrower base
            raise UnsupportedError(" ".join(str(error).split())) from None
