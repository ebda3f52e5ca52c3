# ruff: noqa: E501
"""Kernels as a tutorial writes them, to show what tuning buys.

Each maker returns (run, wait, result), or None if there is no device for it.
"""

import numpy as np

from benchmarks import peers

CONVOLUTION = """
__constant sampler_t edges = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
__kernel void convolve(read_only image2d_t src, write_only image2d_t dst, __constant float *weights, int side) {
  const int2 here = (int2)(get_global_id(0), get_global_id(1));
  float sum = 0;
  for (int j = 0; j < side; j++)
    for (int i = 0; i < side; i++)
      sum += weights[j * side + i] * read_imagef(src, edges, here + (int2)(i, j) - side / 2).x;
  write_imagef(dst, here, (float4)sum);
}
"""

EROSION = """
extern "C" __global__ void erode(const unsigned char *src, unsigned char *dst, const unsigned char *mask,
                                 int width, int height, int mask_w, int mask_h) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const size_t frame = (size_t)blockIdx.z * width * height;
  int least = 255;
  for (int j = 0; j < mask_h; j++)
    for (int i = 0; i < mask_w; i++) {
      const int u = x + i - mask_w / 2, v = y + j - mask_h / 2;
      if (mask[j * mask_w + i] && u >= 0 && u < width && v >= 0 && v < height)
        least = min(least, src[frame + v * width + u]);
    }
  dst[frame + y * width + x] = least;
}
"""


def convolution(weights, frames):
    """OpenCL, through an image and a clamp-to-edge sampler, one channel at a time."""
    cl = peers.on_gpu("pyopencl")
    gpus = (
        [d for p in cl.get_platforms() for d in p.get_devices() if d.type & cl.device_type.GPU]
        if cl
        else []
    )
    if not gpus:
        return None
    context = cl.Context(gpus[:1])
    queue, kernel = cl.CommandQueue(context), cl.Program(context, CONVOLUTION).build().convolve
    _, height, width, channels = frames.shape
    kind = cl.channel_type.FLOAT if frames.dtype == np.float32 else cl.channel_type.UNORM_INT8
    layout, filled = cl.ImageFormat(cl.channel_order.R, kind), cl.mem_flags.COPY_HOST_PTR
    planes = [frame[..., c].copy() for frame in frames for c in range(channels)]
    pairs = [
        [cl.create_image(context, filled, layout, (width, height), hostbuf=p) for _ in "io"]
        for p in planes
    ]
    table = cl.Buffer(context, filled, hostbuf=weights)

    def run():
        for source, target in pairs:
            kernel(queue, (width, height), (16, 16), source, target, table, np.int32(len(weights)))

    def result():
        for plane, (_, target) in zip(planes[-channels:], pairs[-channels:], strict=True):
            cl.enqueue_copy(queue, plane, target, origin=(0, 0), region=(width, height))
        return np.dstack(planes[-channels:])

    return run, queue.finish, result


def erosion(mask, frames):
    """CUDA, one pixel a thread."""
    cupy = peers.on_gpu("cupy")
    count, height, width, _ = frames.shape
    target = cupy.empty(frames.shape, np.uint8)
    arguments = (
        cupy.asarray(frames),
        target,
        cupy.asarray(mask),
        *np.int32([width, height, *mask.shape[::-1]]),
    )
    kernel, grid = cupy.RawKernel(EROSION, "erode"), (-(-width // 32), -(-height // 8), count)
    return (
        lambda: kernel(grid, (32, 8), arguments),
        cupy.cuda.runtime.deviceSynchronize,
        lambda: target,
    )
