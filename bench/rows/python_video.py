"""add_video beside Pillow's GIF writer, which is what moviepy uses for the other writers."""

import io
import time
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageSequence

from harness.events import read_events
from pictures import photo
from rows.python import logging
from trial import Row, Sample, Trial


def frames() -> NDArray[np.uint8]:
    """[32, 128, 128, 3]: a window that moves across the photo, at half its size."""
    picture = (photo().transpose(1, 2, 0)[::2, ::2] * 255).round().astype(np.uint8)
    return np.stack([picture[at : at + 128, at : at + 128] for at in range(0, 128, 4)])


def looks(gif: bytes) -> dict[str, float]:
    shown = [
        np.asarray(f.convert("RGB")) for f in ImageSequence.Iterator(Image.open(io.BytesIO(gif)))
    ]
    error = np.sqrt(np.mean((np.stack(shown).astype(float) - frames()) ** 2))
    return {"error": float(error), "size": len(gif) / 1e3}


def tfeventd(trial: Trial) -> Sample:
    clip = frames().transpose(0, 3, 1, 2)[np.newaxis]
    sample = logging("tfeventd", "video", 40, lambda: clip)(trial)
    image = read_events(trial.logdir / "warm-up")[0].summary.value[0].image
    return replace(sample, figures={**sample.figures, **looks(image.encoded_image_string)})


def pillow(trial: Trial) -> Sample:
    def encode() -> bytes:
        first, *rest = map(Image.fromarray, clip)
        file = io.BytesIO()
        first.save(file, "GIF", save_all=True, append_images=rest, duration=250, loop=0)
        return file.getvalue()

    clip, count = frames(), trial.size(4, 1)
    gif = encode()
    start = time.perf_counter()
    for _ in range(count):
        encode()
    return Sample({"time": (time.perf_counter() - start) / count * 1e6, **looks(gif)}, 0)


ROWS = [
    Row(
        "python-video",
        "Python `add_video` of 32 frames of 128×128, close included",
        {"time": "µs", "error": "levels", "size": "kB"},
        {"tfeventd": tfeventd, "Pillow": pillow},
    )
]
