"""The frameworks that flush at every logged step, and never read the file back."""

from __future__ import annotations

import sys
from types import CodeType, FrameType

# By module: the function that flushes, or None for all of them.
_FLUSHES = {
    "accelerate.tracking": "log",
    "lightning.fabric.loggers.tensorboard": "save",
    "lightning_fabric.loggers.tensorboard": "save",
    "stable_baselines3.common.logger": "write",
    "transformers.integrations.integration_utils": "on_log",
    # TensorFlow flushes whenever one of these leaves a block of `writer.as_default()`.
    "clu.metric_writers.tf.summary_writer": None,
    "flax.metrics.tensorboard": None,
    "keras.src.callbacks.tensorboard": None,
    "tf_keras.src.callbacks": None,
}

_RELAYS = frozenset(("flush", "__exit__"))
_RELAYING_PACKAGES = ("tfeventd.", "tensorflow.")


def who_flushes() -> tuple[CodeType | None, bool]:
    """Who asked for the flush that is under way, past all who only pass it on.

    Returns that function, and whether it is a framework's.
    """
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        code, module = frame.f_code, frame.f_globals.get("__name__") or ""
        if code.co_name not in _RELAYS and not module.startswith(_RELAYING_PACKAGES):
            return code, _FLUSHES.get(module, "") in (code.co_name, None)
        frame = frame.f_back
    return None, False
