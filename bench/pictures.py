"""Pictures of the kinds that jobs log, as [C, H, W]: float32 from 0 to 1, or uint8."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Picture = NDArray[Any]


def photo() -> Picture:
    from matplotlib.cbook import get_sample_data
    from PIL import Image

    with Image.open(str(get_sample_data("grace_hopper.jpg", asfileobj=False))) as image:
        return np.asarray(image, np.float32)[:512].transpose(2, 0, 1) / np.float32(255)


def gray(values: Picture) -> Picture:
    return np.asarray((values - values.min()) / np.ptp(values), np.float32)[np.newaxis]


def smooth_noise(cells: int, size: tuple[int, int], seed: int = 0) -> Picture:
    from PIL import Image

    coarse = np.random.default_rng(seed).standard_normal((cells, cells), dtype=np.float32)
    return np.asarray(Image.fromarray(coarse).resize(size[::-1], Image.Resampling.BICUBIC))


def depth_map() -> Picture:
    """Balls in a corridor, as a network would estimate them: a little uneven."""
    random = np.random.default_rng(0)
    x, y = np.meshgrid(np.linspace(-1, 1, 640), np.linspace(-0.75, 0.75, 480))
    depth = np.minimum(1 / np.maximum(np.abs(x) / 2, np.abs(y)), 8)
    for across, down, radius, away in random.uniform((-1, 0, 0.1, 1), (1, 0.6, 0.3, 4), (8, 4)):
        inside = radius**2 - (x - across) ** 2 - (y - down) ** 2
        depth = np.where(inside > 0, np.minimum(depth, away - 2 * np.sqrt(np.abs(inside))), depth)
    return gray(depth + 0.03 * smooth_noise(60, depth.shape))


def spectrogram() -> Picture:
    """Eight seconds of a voice-like sound over noise, in the loudest 80 dB."""
    time = np.arange(8 * 16_000) / 16_000
    phase = 2 * np.pi * np.cumsum(160 + 40 * np.sin(3 * time)) / 16_000
    voice = sum(np.sin(k * phase) / k**1.5 for k in range(1, 30)) * np.sin(5 * time).clip(0)
    sound = voice + 0.003 * np.random.default_rng(0).standard_normal(len(time))
    frames = np.lib.stride_tricks.sliding_window_view(sound, 512)[::160] * np.hanning(512)
    decibels = 20 * np.log10(np.abs(np.fft.rfft(frames)))
    return gray(decibels.clip(decibels.max() - 80).T[::-1])


def plot() -> Picture:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure()
    axes = figure.subplots()
    noise = np.random.default_rng(0).normal(0, 0.03, (300, 3))
    axes.plot(np.exp(-np.arange(300)[:, None] / [40, 80, 160]) + noise, label=["a", "b", "c"])
    axes.set(title="Loss", xlabel="Step")
    axes.grid()
    axes.legend()
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].transpose(2, 0, 1)


def colored(values: Picture, color_map: str) -> Picture:
    from matplotlib import colormaps

    return np.asarray(colormaps[color_map](values, bytes=True))[..., :3].transpose(2, 0, 1)


def mask() -> Picture:
    """A segmentation into 20 classes."""
    scores = [smooth_noise(6, (512, 512), seed) for seed in range(20)]
    return colored(np.argmax(scores, axis=0), "tab20")


def heat_map() -> Picture:
    """A class activation map, enlarged to its input's size."""
    return colored(gray(smooth_noise(14, (512, 512)))[0], "viridis")


PICTURES: dict[str, Callable[[], Picture]] = {
    "photo": photo,
    "depth map": depth_map,
    "spectrogram": spectrogram,
    "plot": plot,
    "mask": mask,
    "heat map": heat_map,
}
