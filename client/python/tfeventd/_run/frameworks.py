"""The frameworks that flush at every logged step, and never read the file back."""

from __future__ import annotations

from types import CodeType, FrameType

from .._native import current_frame

# By the names that people import, since the modules inside move from release to release.
_FRAMEWORKS = frozenset(
    [
        "accelerate",
        "clu",
        "flax",
        "keras",
        "lightning",
        "lightning_fabric",
        "pytorch_lightning",
        "stable_baselines3",
        "tf_keras",
        "transformers",
    ]
)

# These only pass a flush on. TensorFlow flushes at the end of a block of `writer.as_default()`.
_RELAYS = frozenset(("flush", "ensure_flushes", "__exit__"))
_RELAYING_PACKAGES = frozenset(("tfeventd", "tensorflow"))


def who_flushes() -> tuple[CodeType | None, bool]:
    """The function that asked for the flush that is under way, and whether it is a framework's."""
    frame: FrameType | None = current_frame()
    while frame is not None:
        code, package = frame.f_code, (frame.f_globals.get("__name__") or "").partition(".")[0]
        if code.co_name not in _RELAYS and package not in _RELAYING_PACKAGES:
            return code, package in _FRAMEWORKS
        frame = frame.f_back
    return None, False
