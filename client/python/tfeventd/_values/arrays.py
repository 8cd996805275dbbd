"""Arrays and tensors of any kind as NumPy views that the C++ builders can read in place."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from .._run.errors import describe
from .imports import loaded

Array: TypeAlias = "np.ndarray[Any, Any]"

# NumPy has no bfloat16. A record of that name keeps the bits and their meaning through slicing and
# transposing, and the native module knows it.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])


def as_array(tag: str, value: Any) -> Array:
    """Copies only what is on another device, not dense, or of a type that C++ does not read."""
    torch = loaded("torch")
    if torch is not None and type(value) in (torch.Tensor, torch.nn.Parameter):
        try:
            return _dense_view(torch, value)
        except (TypeError, RuntimeError):
            pass  # It is of a rarer kind.
    try:
        array = _from_anything(torch, value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise TypeError(f"tag {tag!r}: cannot read {describe(value)}: {error}") from error
    if array.dtype == BFLOAT16:
        return array
    dtype = array.dtype
    if dtype.kind in "biufc" and dtype.isbuiltin != 2:
        if dtype.char in "gG":
            return array.astype(np.float64 if dtype.char == "g" else np.complex128)
        odd_strides = any(stride % dtype.itemsize for stride in array.strides)
        if odd_strides or not (dtype.isnative and array.flags.aligned):
            return array.astype(dtype.newbyteorder("="))
        return array
    if dtype.name == "bfloat16" and array.flags.aligned:  # JAX's.
        return array.view(BFLOAT16)
    if dtype.isbuiltin == 2 and np.can_cast(dtype, np.float32):  # JAX's float8.
        return array.astype(np.float32)
    if dtype.kind == "O" and all(hasattr(item, "__float__") for item in array.flat):
        return array.astype(np.float64)
    raise TypeError(f"tag {tag!r}: expected an array of numbers, got {describe(value)}")


def widened(array: Array) -> Array:
    """The same values in a type that NumPy can compute with."""
    if array.dtype != BFLOAT16:
        return array
    return np.asarray(array.view(np.uint16).astype(np.uint32) << 16).view(np.float32)


def as_doubles(tag: str, value: Any) -> list[float]:
    doubles: list[float] = widened(as_array(tag, value)).astype(np.float64).ravel().tolist()
    return doubles


def _from_anything(torch: Any, value: Any) -> Array:
    if torch is not None and isinstance(value, torch.Tensor):
        return _from_torch(torch, value)
    if isinstance(value, (list, tuple)) and value and hasattr(value[0], "shape"):
        return np.stack([widened(_from_anything(torch, item)) for item in value])
    if hasattr(value, "__cuda_array_interface__") and hasattr(value, "get"):  # CuPy
        value = value.get()
    elif hasattr(value, "asnumpy"):  # MXNet, MindSpore
        value = value.asnumpy()
    return np.asarray(value)


def _from_torch(torch: Any, tensor: Any) -> Array:
    if hasattr(tensor, "placements"):  # A DTensor.
        # Gathering it here would hang the job unless every rank logs.
        if not all(placement.is_replicate() for placement in tensor.placements):
            raise ValueError("it is spread over ranks: call full_tensor() on all, and log that")
        tensor = tensor.to_local()
    if tensor.is_meta:
        return np.broadcast_to(np.float32("nan"), tuple(tensor.shape))
    tensor = tensor.detach().cpu()
    if getattr(tensor, "is_nested", False):
        tensor = torch.cat([part.reshape(-1) for part in tensor.unbind()])
    elif tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    tensor = tensor.resolve_neg()
    if tensor.is_floating_point() and tensor.element_size() == 1:
        tensor = tensor.float()
    elif tensor.is_complex() and tensor.element_size() == 4:
        tensor = tensor.to(torch.complex64)
    return _dense_view(torch, tensor)


def _dense_view(torch: Any, tensor: Any) -> Array:
    if tensor.dtype is torch.bfloat16:
        bits: Array = tensor.view(torch.int16).numpy(force=True)
        return bits.view(BFLOAT16)
    array: Array = tensor.numpy(force=True)
    return array
