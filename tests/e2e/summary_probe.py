"""Calls the C++ API through tests/summary/summary_probe.cc."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.summary_pb2 import Summary

from harness.build import program


def _array_argument(array, path, dtype=None):
    """Keeps the array's layout: the file holds all the memory that it views."""
    owner = array
    while isinstance(owner.base, np.ndarray):
        owner = owner.base
    path.write_bytes(owner.tobytes(order="A"))
    shape, strides = (",".join(map(str, sizes)) for sizes in (array.shape, array.strides))
    offset = array.ctypes.data - owner.ctypes.data
    return f"{path};{dtype or array.dtype};{offset};{shape};{strides}"


def probe(call, env=None, check=True, dtype=None, **arguments):
    with tempfile.TemporaryDirectory() as folder:
        for key, value in arguments.items():
            if isinstance(value, np.ndarray):
                arguments[key] = _array_argument(value, Path(folder, key), dtype)
        words = [f"{key}={value}" for key, value in arguments.items() if value is not None]
        result = subprocess.run(
            [program("summary_probe"), call, *words], env=env, capture_output=True, timeout=120
        )
    assert not check or result.returncode == 0, result.stderr
    return result


def build(call, **arguments):
    return Summary.FromString(probe(call, **arguments).stdout)
