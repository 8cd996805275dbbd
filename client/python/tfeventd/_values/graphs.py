"""Models as serialized GraphDef messages."""

from __future__ import annotations

import os
from collections.abc import Iterable

from .._run.errors import missing
from .protobuf import field

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _node(name: str, op: str, inputs: Iterable[str], **attributes: bytes) -> bytes:
    """A NodeDef. Each attribute is a serialized AttrValue."""
    parts = [field(1, name), field(2, op), *(field(3, source) for source in inputs)]
    parts += [field(5, field(1, key) + field(2, value)) for key, value in attributes.items()]
    return b"".join(parts)


def _graph(nodes: Iterable[bytes]) -> bytes:
    producer_version = field(4, field(1, 22))
    return b"".join(field(1, node) for node in nodes) + producer_version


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
        shape = b"".join(field(2, field(1, dim.dim_value)) for dim in tensor.shape.dim)
        dtype = field(6, tensor.elem_type)
        return _node(value.name, "Variable", (), dtype=dtype, shape=field(7, shape))

    def operation(node: Any) -> bytes:
        settings = ", ".join(
            " = ".join(str(value) for _, value in attribute.ListFields())
            for attribute in node.attribute
        )
        return _node(node.output[0], node.op_type, node.input, parameters=field(2, settings))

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
    return _graph(_node(to, "op", [source], parameters=field(2, "")) for source, to in edges)
