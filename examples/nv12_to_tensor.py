"""From NV12 surfaces on the GPU to a network's input, in one kernel and with no copy.

Needs CUDA and PyTorch: python examples/nv12_to_tensor.py
"""

import torch

import glimt

HEIGHT, WIDTH = 1080, 1920
MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

# A stand-in for a hardware decoder's output: 1080 rows coded as 1088, with a pitch of 2048.
surfaces = torch.randint(16, 236, (4, 1088 * 3 // 2, 2048), dtype=torch.uint8, device="cuda")

result = glimt.yuv_to_rgb(
    surfaces,
    "nv12",
    size=(HEIGHT, WIDTH),
    matrix="bt709",
    layout="chw",
    dtype="float16",
    mean=MEAN,
    std=STD,
    stream=torch.cuda.current_stream(),
)
batch = torch.from_dlpack(result)  # the same memory

network = torch.nn.Conv2d(3, 8, 7, stride=2).half().cuda()
print(tuple(batch.shape), batch.dtype, "->", tuple(network(batch).shape))
