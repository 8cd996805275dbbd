"""Models as serialized GraphDef messages, written by hand so that no protobuf is imported."""

from __future__ import annotations

import os
import struct
import time
from collections.abc import Iterable
from typing import Any

from ._errors import missing


def _varint(number: int) -> bytes:
    number &= 2**64 - 1
    groups = [(number >> shift) & 0x7F for shift in range(0, max(number.bit_length(), 1), 7)]
    return bytes([group | 0x80 for group in groups[:-1]] + groups[-1:])


def _field(number: int, value: int | float | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 1) + struct.pack("<d", value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _node(name: str, op: str, inputs: Iterable[str], **attributes: bytes) -> bytes:
    """A NodeDef. Each attribute is a serialized AttrValue."""
    parts = [_field(1, name), _field(2, op), *(_field(3, source) for source in inputs)]
    parts += [_field(5, _field(1, key) + _field(2, value)) for key, value in attributes.items()]
    return b"".join(parts)


def _graph(nodes: Iterable[bytes]) -> bytes:
    producer_version = _field(4, _field(1, 22))
    return b"".join(_field(1, node) for node in nodes) + producer_version


def run_metadata_event(tag: str, run_metadata: bytes, wall_time: float | None) -> bytes:
    stamp = _field(1, time.time() if wall_time is None else wall_time)
    return stamp + _field(8, _field(1, tag) + _field(2, run_metadata))


def traced(model: Any, inputs: Any, verbose: bool, strict: bool) -> Any:
    """PyTorch's own (GraphDef, RunMetadata): only it knows the IR of the installed version."""
    try:
        from torch.utils.tensorboard._pytorch_graph import graph
    except ImportError as error:
        raise missing("tensorboard", "add_graph") from error
    return graph(model, inputs, verbose, strict)


def from_onnx(path: Any) -> bytes:
    try:
        import onnx
    except ImportError as error:
        raise missing("onnx", "add_onnx_graph") from error

    def port(value: Any) -> bytes:
        tensor = value.type.tensor_type
        shape = b"".join(_field(2, _field(1, dim.dim_value)) for dim in tensor.shape.dim)
        dtype = _field(6, tensor.elem_type)
        return _node(value.name, "Variable", (), dtype=dtype, shape=_field(7, shape))

    def operation(node: Any) -> bytes:
        settings = ", ".join(
            " = ".join(str(value) for _, value in attribute.ListFields())
            for attribute in node.attribute
        )
        return _node(node.output[0], node.op_type, node.input, parameters=_field(2, settings))

    model = onnx.load(path, load_external_data=False).graph
    return _graph([*map(port, model.input), *map(port, model.output), *map(operation, model.node)])


def from_openvino(path: str | os.PathLike[str]) -> bytes:
    """One node for each edge of the model's XML file."""
    from xml.etree import ElementTree

    try:
        model = ElementTree.parse(path)
        names = {layer.attrib["id"]: layer.attrib["name"] for layer in model.findall("layers/*")}
        edges = [
            (names[edge.attrib["from-layer"]], names[edge.attrib["to-layer"]])
            for edge in model.findall("edges/*")
        ]
    except (ElementTree.ParseError, KeyError) as error:
        raise ValueError(f"{path!r} is not an OpenVINO model's XML file: {error!r}") from error
    if not names:
        raise ValueError(f"{path!r} is not an OpenVINO model's XML file: it has no layers")
    return _graph(_node(to, "op", [source], parameters=_field(2, "")) for source, to in edges)
