"""PyTorch's kernels count the same histogram as C++. Without a GPU they run on the CPU."""

import math

import pytest
import torch
from tensorboard.compat.proto.summary_pb2 import Summary

from tfeventd._native import default_edges
from tfeventd._values import on_device, summaries

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def weights(*shape):
    return 0.02 * torch.randn(*shape, generator=torch.Generator().manual_seed(0))


def around_edges():
    edges = torch.tensor(default_edges(), dtype=torch.float64)
    return torch.cat([edges, *(edges.nextafter(edges + way) for way in (-math.inf, math.inf))])


CASES = {
    "several pieces": lambda: weights(5_000_000),
    "bfloat16": lambda: weights(600, 500).bfloat16(),
    "float16": lambda: weights(600, 500).half(),
    "transposed": lambda: weights(600, 500).T,
    "with a gradient": lambda: weights(600, 500).requires_grad_(),
    "zeros of both signs": lambda: weights(600, 500) * 0,
    "edges": around_edges,
    "edges as float32": lambda: around_edges().float(),
    "beyond the edges": lambda: torch.tensor([-1e30, 1e-45, 1e30]),
}


def decoded(summary):
    return Summary.FromString(summary.SerializeToString()).value[0].histo


@pytest.mark.parametrize("case", CASES)
def test_it_equals_the_native_one(case):
    values = CASES[case]()
    found = decoded(on_device.histogram("h", values.to(DEVICE)))
    expected = decoded(summaries.histogram("h", values, "tensorflow", None, None))
    for field in ("min", "max", "num", "bucket_limit", "bucket"):
        assert getattr(found, field) == getattr(expected, field), field
    assert found.sum_squares == pytest.approx(expected.sum_squares, rel=1e-9)
    assert found.sum == pytest.approx(expected.sum, abs=1e-9 * math.sqrt(expected.sum_squares))


@pytest.mark.parametrize("odd", [math.nan, math.inf, -math.inf])
def test_values_that_are_not_finite_are_left_to_the_native_one(odd):
    values = weights(1 << 18).to(DEVICE)
    values[7] = odd
    assert on_device.histogram("h", values) is None
    assert decoded(summaries.histogram("h", values, "tensorflow", None, None)).num == (1 << 18) - 1


def test_a_sparse_tensor_is_left_to_the_native_one():
    assert on_device.histogram("h", weights(600, 500).to(DEVICE).to_sparse()) is None
