"""Video files as pictures, converted on the device."""

import builtins
import sys
import warnings
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, closing, nullcontext
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from glimt.image.color import standards
from glimt.image.color.decoding import (
    CHROMA_FILTERS,
    ORDERS,
    Order,
    Picture,
    TensorLayout,
    Upsampling,
    decoder_for,
    job_for,
    picture_for,
)
from glimt.image.color.formats import FormatName
from glimt.image.color.frames import frame_on_device
from glimt.image.color.standards import Matrix, Range, Siting
from glimt.image.resample.resize.fitting import Fit
from glimt.io.video.clips import (
    DECODERS,
    NO_MATRIX,
    Clip,
    Crop,
    Decoder,
    Frame,
    VideoInfo,
    decoder_log,
    is_raw,
    suffix_of,
    usual_range,
)
from glimt.io.video.turning import QUARTER_TURNS, Turn, turned
from glimt.runtime.array import Array
from glimt.runtime.call import Call
from glimt.runtime.copying import plain
from glimt.runtime.device import Device
from glimt.runtime.discovery import get_device
from glimt.util import arguments
from glimt.util.files import PathLike
from glimt.util.read_ahead import prefetched

if TYPE_CHECKING:
    from glimt.io.video.resizing import Resizer

_FRAMES_AHEAD = 3
_HD_ROWS = 720


def read_video(
    path: PathLike,
    *,
    size: tuple[int, int] | None = None,
    format: FormatName | None = None,
    start: int = 0,
    stop: int | None = None,
    step: int = 1,
    matrix: Matrix | None = None,
    range: Range | None = None,
    siting: Siting | None = None,
    rotation: int | None = None,
    chroma: Upsampling = "nearest",
    layout: TensorLayout = "hwc",
    order: Order | Literal["gray"] = "rgb",
    dtype: DTypeLike | None = None,
    mean: Any = None,
    std: Any = None,
    resize: tuple[int, int] | None = None,
    fit: Fit = "stretch",
    cval: Any = 0,
    on_device: bool = False,
    decoder: Decoder = "auto",
    device: Device | str | None = None,
) -> Generator[Any, None, None]:
    """Iterate over a video's frames, as a player shows them.

    Raw YUV and Y4M files are mapped; any other is opened by PyAV (extra ``video``). A thread reads
    a few frames ahead, and their planes are converted on the device. A warning says when a matrix
    or range is assumed, when pixels are not square, and when the video is HDR, which is not
    tone-mapped.

    Parameters
    ----------
    path : str or path
    size : (height, width), optional
        For a raw file only.
    format : str, optional
        For a raw file only; by default the suffix's, as in ``.nv12``, else I420.
    start, stop, step : int
        The frames to give, as in a slice.
    matrix, range, siting : str, optional
        As in `yuv_to_rgb`. By default the file's, else BT.601, limited and left.
    rotation : {0, 90, 180, 270}, optional
        Degrees counterclockwise, in place of the file's.
    chroma, layout, order, dtype, mean, std
        As in `yuv_to_rgb`. ``order="gray"`` gives what `yuv_to_gray` does.
    resize : (height, width), optional
        Gives what `preprocess` makes of each frame at this size, as a rule in one kernel.
    fit, cval
        As in `preprocess`, with `cval` from 0 to 255 at any depth.
    on_device : bool
        Give `glimt.Array`, not NumPy arrays.
    decoder : {"auto", "software", "nvdec"}
        ``"nvdec"`` decodes H.264, HEVC and VP9 on a CUDA device (extra ``nvdec``), to the same
        bytes. ``"auto"`` uses it where it can. The logger ``glimt.video`` says which ran.
    device : Device or str, optional

    Raises
    ------
    OSError
        If the file cannot be opened.
    ValueError
        If it is not a video; or, once the frames before are given, if it is damaged or cut short.

    Examples
    --------
    >>> for frame in glimt.read_video("clip.mp4", step=10):  # doctest: +SKIP
    ...     print(frame.shape)
    """
    arguments.choice("order", order, (*ORDERS, "gray"))
    picture = picture_for("y" if order == "gray" else order, layout, dtype, mean, std)
    overrides = Overrides(matrix, range, siting, rotation, chroma).checked()
    numbers = frame_numbers(start, stop, step)
    resizer = None
    if resize is not None:
        from glimt.io.video.resizing import Resizer

        resizer = Resizer(resize, fit, cval, picture)
    elif fit != "stretch" or np.any(cval):
        raise ValueError("fit= and cval= need resize=(height, width)")
    chosen = get_device(device)
    clip = open_clip(path, size, format, decoder, chosen)
    found = pictures(
        clip, numbers, chosen, picture, overrides, on_device=on_device, resizer=resizer
    )
    return (pixels for _, pixels in found)


def video_info(
    path: PathLike, *, size: tuple[int, int] | None = None, format: FormatName | None = None
) -> VideoInfo:
    """A video's size, rate and length, and the time of each frame.

    It reads through the file, but as a rule decodes only the first frame. Of a file that is cut
    short it counts the whole frames, with a warning.

    Parameters
    ----------
    path, size, format
        As in `read_video`.

    Examples
    --------
    >>> info = glimt.video_info("clip.mp4")  # doctest: +SKIP
    >>> info.size, info.count, float(info.rate)  # doctest: +SKIP
    ((1080, 1920), 40, 30.0)
    """
    return open_clip(path, size, format).info()


class Overrides(NamedTuple):
    """None leaves it to the file."""

    matrix: str | None
    range: str | None
    siting: str | None
    rotation: int | None
    chroma: str

    def checked(self) -> "Overrides":
        standards.check(self.matrix or "bt601", self.range or "limited", self.siting or "left")
        arguments.choice("chroma", self.chroma, CHROMA_FILTERS)
        if self.rotation is not None and arguments.integer("rotation", self.rotation) % 90:
            raise ValueError(f"rotation={self.rotation} must be 0, 90, 180 or 270")
        return self


def frame_numbers(start: int, stop: int | None, step: int) -> builtins.range:
    last = sys.maxsize if stop is None else arguments.integer("stop", stop, 0)
    return range(arguments.integer("start", start, 0), last, arguments.integer("step", step, 1))


def open_clip(
    path: PathLike,
    size: tuple[int, int] | None,
    format: str | None,
    decoder: str = "software",
    device: Device | None = None,
) -> Clip:
    # Imported here, to keep `import glimt` quick.
    from glimt.io.video.compressed import open_compressed
    from glimt.io.video.raw_yuv import open_raw
    from glimt.io.video.y4m import open_y4m

    arguments.choice("decoder", decoder, DECODERS)
    is_bare, is_y4m = is_raw(path, has_size=size is not None), suffix_of(path) == ".y4m"
    if decoder == "nvdec" and (is_bare or is_y4m):
        raise ValueError(f"{path} is not compressed, so NVDEC has nothing to decode")
    if is_bare:
        return open_raw(path, size, format)
    if size is not None:
        raise ValueError(f"{path} states its own size and format; those options are for raw YUV")
    if format is not None:
        raise ValueError(f"{path}: a format is for raw YUV, which also needs its size")
    return open_y4m(path) if is_y4m else open_compressed(path, decoder, device)


def pictures(
    clip: Clip,
    numbers: builtins.range,
    device: Device,
    picture: Picture,
    overrides: Overrides,
    *,
    on_device: bool = False,
    resizer: "Resizer | None" = None,
    stage: Callable[[str], AbstractContextManager[Any]] = nullcontext,
) -> Generator[tuple[Frame, Any], None, None]:
    """Each frame with its picture. `stage` is entered around each step, with the step's name."""
    said: set[str] = set()
    with closing(prefetched(clip.read(numbers), _FRAMES_AHEAD)) as frames:
        while True:
            with stage("reading"):
                frame = next(frames, None)
            if frame is None:
                return
            if frame.decoder is not None and frame.decoder not in said:
                said.add(frame.decoder)
                decoder_log.info("Decoded %s with the %s decoder", clip.name, frame.decoder)
            matrix, levels, assumed = _colors(clip.name, frame, overrides, picture.order == "y")
            for note in (*frame.notes, *assumed):
                if note not in said:
                    said.add(note)
                    warnings.warn(f"{clip.name} {note}", stacklevel=3)
            siting, rotation = overrides.siting or frame.siting, overrides.rotation
            turn = frame.turn if rotation is None else QUARTER_TURNS[rotation // 90 % 4]
            colors = matrix, levels, overrides.chroma, siting
            with Call(device, None) as call:
                if resizer is None:
                    target = _upright(call, frame, picture, colors, turn, stage)
                elif resizer.takes_planes(frame, turn, overrides.chroma):
                    target = resizer.from_planes(call, frame, matrix, levels)
                else:
                    whole = resizer.full_size_picture(frame)
                    target = _upright(call, frame, whole, colors, turn, stage)
                    target = resizer.from_picture(call, target)
                with stage("download"):
                    result = target if on_device else call.result(target)
            yield frame, result


def _upright(
    call: Call,
    frame: Frame,
    picture: Picture,
    colors: tuple[str | None, str, str, str],
    turn: Turn,
    stage: Callable[[str], AbstractContextManager[Any]],
) -> Array:
    """`colors` holds the matrix, the range, the chroma filter and the siting."""
    decoder = decoder_for(call.device, frame.format, picture, *colors)
    with stage("upload"):
        arrays, geometry = frame_on_device(call, frame.planes, frame.format, frame.size)
    with stage("conversion"):
        job = job_for(decoder, geometry)
        target = call.output(job.shape, job.dtype)
        job.run(arrays, target)
        return turned(_cropped(target, frame.crop, picture), turn, planar=picture.planar)


def _cropped(pixels: Array, crop: Crop, picture: Picture) -> Array:
    """After the conversion, since a crop may split the pixels that share their chroma."""
    if not any(crop):
        return pixels
    window = slice(crop.top, -crop.bottom or None), slice(crop.left, -crop.right or None)
    return plain(pixels[(..., *window) if picture.planar else window])


def _colors(
    name: str, frame: Frame, overrides: Overrides, to_gray: bool
) -> tuple[str | None, str, list[str]]:
    """The matrix and range to convert with, and a note of any that was assumed."""
    if frame.matrix == NO_MATRIX:
        return None, "full", []
    is_gray = not frame.format.chroma_step
    matrix = "bt601" if is_gray or to_gray else overrides.matrix or frame.matrix
    if matrix is not None and matrix not in standards.MATRICES:
        raise ValueError(
            f"{name} has the matrix {matrix}, which glimt lacks: read or convert it with another"
        )
    levels = overrides.range or frame.range
    # The defaults are FFmpeg's.
    usual = {"matrix": "bt601", "range": usual_range(frame.format)}
    missing = [key for key, value in (("matrix", matrix), ("range", levels)) if value is None]
    note = f"does not say its {' or '.join(missing)}; assuming "
    note += " and ".join(usual[key] for key in missing)
    if matrix is None and min(frame.size) >= _HD_ROWS:
        note += " (HD video is usually bt709)"
    return matrix or usual["matrix"], levels or usual["range"], [note] if missing else []
