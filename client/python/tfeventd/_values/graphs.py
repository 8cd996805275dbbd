"""Models as serialized GraphDef messages."""

from __future__ import annotations

import os

from .._native import graph_def
from .._run.errors import LeftToOriginal, missing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .._native import Node


def traced(model: Any, inputs: Any, verbose: bool, strict: bool) -> Any:
    """PyTorch's own (GraphDef, RunMetadata): only it knows the IR of the installed version."""
    try:
        import torch.utils.tensorboard.writer as pytorch
    except ImportError as error:
        raise missing("tensorboard", "add_graph") from error
    trace = getattr(pytorch, "graph", None)
    if trace is None:
        raise LeftToOriginal(f"{pytorch.__name__} has no `graph`")
    return trace(model, inputs, verbose, strict)


def from_onnx(path: Any) -> bytes:
    try:
        import onnx
    except ImportError as error:
        raise missing("onnx", "add_onnx_graph") from error

    def port(value: Any) -> Node:
        tensor = value.type.tensor_type
        shape = [dim.dim_value for dim in tensor.shape.dim]
        return value.name, "Variable", [], [("dtype", tensor.elem_type), ("shape", shape)]

    def operation(node: Any) -> Node:
        settings = ", ".join(
            " = ".join(str(value) for _, value in attribute.ListFields())
            for attribute in node.attribute
        )
        return node.output[0], node.op_type, [*node.input], [("parameters", settings)]

    model = onnx.load(path, load_external_data=False).graph
    return graph_def(
        [*map(port, model.input), *map(port, model.output), *map(operation, model.node)]
    )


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
    return graph_def([(to, "op", [source], [("parameters", "")]) for source, to in edges])
