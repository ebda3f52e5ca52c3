"""A stand-in for PyNvVideoCodec that decodes with FFmpeg into host memory, which it reuses."""

import ctypes
from types import SimpleNamespace

import av
import numpy as np

cudaVideoCodec = SimpleNamespace(H264="h264", HEVC="hevc", VP9="vp9")  # noqa: N816


class PacketData:
    bsl_data = bsl = pts = 0


class CreateDecoder:
    def __init__(self, gpuid, codec, cudastream, usedevicememory):
        self._context, self._surfaces = av.CodecContext.create(codec, "r"), []

    def Decode(self, data):  # noqa: N802
        for surface in self._surfaces:
            surface.fill(0)
        packet = None
        if data.bsl:
            packet = av.Packet(ctypes.string_at(data.bsl_data, data.bsl))
            packet.pts = data.pts
        frames = self._context.decode(packet)
        self._surfaces = [_surface(frame) for frame in frames]
        return list(map(_decoded_frame, frames, self._surfaces))


def _surface(frame):
    bits = frame.format.components[0].bits
    dtype = np.dtype("u1" if bits == 8 else "u2")
    y, u, v = (
        np.frombuffer(plane, dtype).reshape(plane.height, -1)[:, : plane.width]
        for plane in frame.planes
    )
    chroma = np.stack([u, v], axis=0 if u.shape == y.shape else -1)
    return np.concatenate([y.ravel(), chroma.ravel()]) << (8 * dtype.itemsize - bits)


def _decoded_frame(frame, surface):
    return SimpleNamespace(
        timestamp=frame.pts,
        framesize=lambda: surface.nbytes,
        GetPtrToPlane=lambda _: surface.ctypes.data,
    )
