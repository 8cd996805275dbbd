"""Images, boxes, figures and video. Only boxes and video need Pillow."""

from __future__ import annotations

import io
import math
from typing import Any

import numpy as np

from .._native import Summary, with_palette
from .._run.errors import describe, missing, warn
from .arrays import Array, as_array, widened
from .imports import loaded
from .numbers import as_name, as_scalar

_IMAGE_AXES = ("HW", "HWC", "NHW", "NHWC")
_VIDEO_AXES = ("NTHWC",)
_GRID_COLUMNS = 8


def arrange(
    tag: str, pixels: Any, dataformats: str, orders: tuple[str, ...] = _IMAGE_AXES
) -> Array:
    """A view whose axes are in the matching one of `orders`, and end in 1, 3 or 4 channels."""
    array = as_array(tag, pixels)
    axes = as_name(dataformats).upper()
    order = next((order for order in orders if sorted(order) == sorted(axes)), None)
    if order is None:
        raise ValueError(
            f"tag {tag!r}: dataformats must be {' or '.join(orders)}, in any order, got "
            f"{dataformats!r}"
        )
    given = array

    def wrong(expected: str) -> ValueError:
        remedy = "set dataformats to the order of its axes"
        return ValueError(f"tag {tag!r}: {expected}, got {describe(given)}: {remedy}")

    if array.ndim != len(axes):
        raise wrong(f"{axes} means {len(axes)} dimensions")
    array = array.transpose([axes.index(axis) for axis in order])
    if "C" not in order:
        return array[..., np.newaxis]
    if array.shape[-1] == 2:  # Gray and alpha.
        return array[..., [0, 0, 0, 1]]
    if array.shape[-1] not in (1, 3, 4):
        raise wrong(f"C in {axes} must be 1 to 4 channels")
    return array


def to_bytes(array: Array, precision: type[np.floating[Any]] | None) -> Array:
    """0 to 1 as uint8. The product with 255 has the given precision, or else the array's own."""
    if array.dtype == np.uint8:
        return array
    values = widened(array)
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = (values if precision is None else values.astype(precision)) * 255.0
    result: Array = np.fmin(np.fmax(scaled, 0), 255).astype(np.uint8)
    return result


def image(tag: str, pixels: Any, dataformats: str, own_precision: bool) -> Summary:
    array = arrange(tag, pixels, dataformats)
    if own_precision and array.dtype in (np.float16, np.float64):
        array = to_bytes(array, None)
    return Summary.image(tag, array)


def _tile(batch: Array, columns: int) -> Array:
    """[N, ..., H, W, C] as one [..., H, W, C] with three channels or more, filled with black."""
    count, *outer, height, width, channels = batch.shape
    rows = math.ceil(count / columns)
    sheet = np.zeros((*outer, rows * height, columns * width, max(channels, 3)), np.uint8)
    for index, picture in enumerate(batch):
        top, left = index // columns * height, index % columns * width
        sheet[..., top : top + height, left : left + width, :] = picture
    return sheet


def _pillow(call: str, tag: str, array: Array) -> Any:
    if array.size == 0:
        raise ValueError(f"tag {tag!r}: expected at least one pixel, got {describe(array)}")
    try:
        from PIL import Image
    except ImportError as error:
        raise missing("pillow", call) from error
    return Image


def image_with_boxes(
    tag: str,
    pixels: Any,
    boxes: Any,
    labels: Any,
    rescale: Any,
    dataformats: str,
    own_precision: bool,
) -> Summary:
    if labels is not None:
        labels = [labels] if isinstance(labels, str) else labels
        labels = ["" if label is None else as_name(label) for label in labels]
        if len(labels) != len(boxes):
            warn(f"tag {tag!r}: the labels are left out, since there is not one for each box")
            labels = None
    array = to_bytes(arrange(tag, pixels, dataformats), None if own_precision else np.float32)
    corners = widened(as_array(tag, boxes))
    if corners.size and (corners.ndim != 2 or corners.shape[1] < 4):
        raise ValueError(
            f"tag {tag!r}: boxes must be [N, 4], as xmin, ymin, xmax, ymax, got {describe(boxes)}"
        )
    pillow = _pillow("add_image_with_boxes", tag, array)
    batch = array if array.ndim == 4 else array[np.newaxis]
    picture = pillow.fromarray(_tile(batch, min(len(batch), _GRID_COLUMNS)))
    for index, box in enumerate(corners.tolist() if corners.size else ()):
        if all(map(math.isfinite, box[:4])):
            _draw_box(picture, box[:4], labels[index] if labels else "")
    factor = as_scalar(tag, rescale, "rescale")
    if factor != 1:
        if not 1 <= min(picture.size) * factor < math.inf:
            raise ValueError(f"tag {tag!r}: rescale must leave at least one pixel, got {rescale}")
        size = [int(side * factor) for side in picture.size]
        picture = picture.resize(size, getattr(pillow, "Resampling", pillow).LANCZOS)
    return Summary.image(tag, np.asarray(picture))


def _draw_box(picture: Any, box: list[float], label: str) -> None:
    """A red outline, with the label in black on red in its lower left corner."""
    from PIL import ImageDraw, ImageFont

    pen = ImageDraw.Draw(picture)
    x0, y0, x1, y1 = box
    pen.line([(x0, y0), (x0, y1), (x1, y1), (x1, y0), (x0, y0)], fill="red", width=2)
    if label:
        font = ImageFont.load_default()
        extent = font.getbbox(label)
        width, height = extent[2] - extent[0], extent[3] - extent[1]
        padding = math.ceil(height / 20)
        pen.rectangle((x0, y1 - height - 2 * padding, x0 + width, y1), fill="red")
        pen.text((x0 + padding, y1 - height - padding), label, fill="black", font=font)


def video(tag: str, clips: Any, fps: Any, dataformats: str, own_precision: bool) -> Summary:
    """A GIF that plays the clips side by side, in a grid whose sides are powers of two."""
    array = arrange(tag, clips, dataformats, _VIDEO_AXES)
    rate = as_scalar(tag, fps, "fps")
    if not 1 / 600 <= rate < math.inf:
        raise ValueError(f"tag {tag!r}: fps must be a positive number of frames, got {fps}")
    pillow = _pillow("add_video", tag, array)
    rows = 2 ** ((len(array).bit_length() - 1) // 2)
    cells = 2 ** (len(array) - 1).bit_length()
    batch = to_bytes(array, None if own_precision else np.float32)[..., :3]
    batch = np.pad(batch, [(0, cells - len(batch))] + [(0, 0)] * 4)
    first, *rest = (_with_palette(pillow, frame) for frame in _tile(batch, cells // rows))
    file = io.BytesIO()
    # Browsers play a frame that is shorter than 20 ms as if it lasted 100 ms.
    duration = max(1000 / rate, 20)
    first.save(file, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
    return Summary.encoded_image(tag, file.getvalue())


def _with_palette(pillow: Any, frame: Array) -> Any:
    indices, palette = with_palette(frame)
    picture = pillow.frombytes("P", (frame.shape[1], frame.shape[0]), indices)
    picture.putpalette(palette)
    return picture


def render(tag: str, figure: Any, close: bool) -> Array:
    """A Matplotlib figure as [3, H, W], or a list of them as [N, 3, H, W]."""
    if isinstance(figure, (list, tuple)):
        pictures = [render(tag, one, close) for one in figure]
        return as_array(tag, pictures)
    if not hasattr(figure, "savefig"):
        raise TypeError(f"tag {tag!r}: expected a Matplotlib figure, got {describe(figure)}")
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    own_canvas = figure.canvas
    try:
        canvas: Any = FigureCanvasAgg(figure)
        canvas.draw()
    finally:
        figure.set_canvas(own_canvas)
    pyplot = loaded("matplotlib.pyplot")
    if close and pyplot is not None:
        pyplot.close(figure)
    return np.asarray(canvas.buffer_rgba())[..., :3].transpose(2, 0, 1)
