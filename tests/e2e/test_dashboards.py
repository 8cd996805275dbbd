"""What a C++ job logs, read back through TensorBoard's routes on each of its loaders."""

import contextlib
import io
import os
import urllib.parse
import wave

import numpy as np
import pytest
from google.protobuf import text_format
from PIL import Image
from tensorboard.compat.proto.graph_pb2 import GraphDef

from harness.board import LOADERS
from harness.build import run
from harness.daemon import Daemon
from harness.waiting import wait_until
from summary_probe import probe

RUN = "demo"
STEPS = np.arange(50)
LOSS = 2 / (1 + STEPS / 8)
ODD_TAG = '../tfevents "准"\\%\n'


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with contextlib.closing(Daemon(tmp_path_factory.mktemp("runs"))) as started:
        yield started


@pytest.fixture(scope="module")
def log(daemon):
    return lambda call, **given: probe(call, env=os.environ | daemon.client_env, **given)


@pytest.fixture(scope="module")
def awkward(log):
    return log("awkward", run="awkward").stderr.decode()


@pytest.fixture(scope="module")
def boards(daemon, examples, log, awkward, start_module_tensorboard):
    run(examples / "all_dashboards", RUN, env=daemon.client_env)
    log("scalars", run="resumed", tags="again,stopped", steps="0,1,2,3,4", value=1)
    log("scalars", run="resumed", tags="again", steps="2,3", value=2, purge=2)
    vectors = np.arange(10.0).reshape(5, 2)
    labels = "a\tb|c\r\nd|| \u3000|e"
    for tag, step in [(ODD_TAG, 7), ("..", 7), ("..", 7), ("..", 8)]:
        log("embedding", run="words", tag=tag, step=step, x=vectors, labels=labels)
    return {loader: start_module_tensorboard(daemon.logdir, loader) for loader in LOADERS}


@pytest.fixture
def board(boards, loader):
    return boards[loader]


def blob(board, route, entry):
    return board.get_bytes(route, **dict(urllib.parse.parse_qsl(entry["query"])))


def picture(file):
    return np.asarray(Image.open(io.BytesIO(file)))


def test_scalars(board):
    expected = {"loss": LOSS, "lr": 0.01 * 0.95**STEPS, "accuracy/high": 1.05 - LOSS / 4}
    for tag, values in expected.items():
        points = board.scalars(RUN, tag, 50)
        np.testing.assert_allclose(points, np.column_stack([STEPS, values]), rtol=1e-6)
    about = board.get("scalars/tags")[RUN]["loss"]
    assert about == {"displayName": "Loss", "description": "<p>Per batch</p>"}


def test_histograms_and_distributions(board):
    query = {"count": 50, "run": RUN, "tag": "dense/weights"}
    ranks = (np.arange(1000) + 0.5) / 1000
    for _, step, buckets in board.wait_for("histograms/histograms", **query):
        weights = np.float32(np.log(ranks / (1 - ranks)) * LOSS[step] + step / 10)
        low, high, counts = np.array(buckets).T
        assert (low[0], high[-1]) == pytest.approx((weights.min(), weights.max()))
        assert counts.tolist() == np.histogram(weights, [-np.inf, *high[:-1], np.inf])[0].tolist()
    for _, step, quantiles in board.wait_for("distributions/distributions", **query):
        assert dict(quantiles)[5000] == pytest.approx(step / 10, abs=0.05)


def test_images(board):
    def shown(tag):
        (entry,) = board.wait_for("images/images", run=RUN, tag=tag, sample=0)
        assert entry["step"] == 50
        return picture(blob(board, "images/individualImage", entry))

    y, x = np.mgrid[:64, :64]
    for index in (0, 1):
        expected = np.dstack([4 * x, 4 * y, np.full_like(x, 255 * index)])
        np.testing.assert_array_equal(shown(f"inputs/image/{index}"), expected)
    assert shown("saliency/image").tolist() == [[[0] * 3, [127] * 3], [[254] * 3, [255, 0, 0]]]


def test_audio(board):
    (entry,) = board.wait_for("audio/audio", run=RUN, tag="fifth/audio", sample=0)
    assert entry["contentType"] == "audio/wav"
    with wave.open(io.BytesIO(blob(board, "audio/individualAudio", entry))) as sound:
        assert sound.getparams()[:4] == (2, 2, 8000, 8000)
        samples = np.frombuffer(sound.readframes(8000), "<i2").reshape(-1, 2)
    expected = np.sin(2 * np.pi * np.outer(np.arange(8000), [440, 660]) / 8000) / 2
    np.testing.assert_allclose(samples, expected * 32767, atol=1)


def test_text(board):
    (entry,) = board.wait_for("text/text", run=RUN, tag="notes", markdown="true")
    assert "Trained for <strong>50</strong> steps: 准确率 rose." in entry["text"]


def test_pr_curves(board):
    (curve,) = board.wait_for("pr_curves/pr_curves", run=RUN, tag="cats")[RUN]
    index = np.arange(100)
    labels = index * 37 % 100 < index
    hits = np.array([labels[first:].sum() for first in range(0, 100, 10)])
    assert curve["thresholds"] == pytest.approx(np.arange(10) / 10)
    assert curve["true_positives"] == hits.tolist()
    assert curve["precision"] == pytest.approx(hits / np.arange(100, 0, -10))
    assert curve["recall"] == pytest.approx(hits / labels.sum())


def test_custom_scalars(board):
    (category,) = board.wait_for("custom_scalars/layout")["category"]
    lines, band = category["chart"]
    assert (category["title"], lines["multiline"]["tag"]) == ("Quality", ["accuracy/.*"])
    assert band["margin"]["series"] == [
        {"value": "accuracy/mean", "lower": "accuracy/low", "upper": "accuracy/high"}
    ]


def test_mesh(board):
    def data(part, dtype):
        query = {"run": RUN, "tag": "tetrahedron", "content_type": part, "sample": 0, "step": 50}
        return np.frombuffer(board.get_bytes("mesh/data", **query), dtype).tolist()

    parts = board.wait_for("mesh/meshes", count=3, run=RUN, tag="tetrahedron")
    assert [(part["data_shape"], part["components"]) for part in parts] == [([1, 4, 3], 14)] * 3
    assert data("VERTEX", "float32") == [1, 1, 1, -1, -1, 1, 1, -1, -1, -1, 1, -1]
    assert data("FACE", "int32") == [0, 1, 2, 0, 3, 1, 0, 2, 3, 1, 3, 2]
    assert data("COLOR", "uint8") == [255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 0, 255]


def test_graph(board):
    text = wait_until(lambda: board.get_bytes("graphs/graph", run=RUN), "the graph")
    nodes = {node.name: node for node in text_format.Parse(text, GraphDef()).node}
    assert len(nodes) == 8
    matmul = nodes["dense10/matmul"]
    assert (matmul.op, matmul.input) == ("MatMul", ["dense128/relu", "dense10/weights"])
    assert [dim.size for dim in matmul.attr["_output_shapes"].list.shape[0].dim] == [-1, 10]


def test_hyperparameters_stay_in_the_run_and_follow_its_scalars(board):
    board.scalars(RUN, "lr", 50)
    statuses = ["STATUS_UNKNOWN", "STATUS_SUCCESS"]
    request = {"experimentName": "", "allowedStatuses": statuses, "startIndex": 0, "sliceSize": 10}
    (group,) = board.wait_for("hparams/session_groups", request)["sessionGroups"]
    assert group["name"] == RUN
    assert group["hparams"] == {"lr": 0.01, "layers": 2, "optimizer": "adam", "augment": True}
    metrics = {metric["name"]["tag"]: metric["value"] for metric in group["metricValues"]}
    assert metrics["loss"] == pytest.approx(LOSS[-1])


def test_projector(board):
    (info,) = board.wait_for("projector/info", run=RUN)["embeddings"]
    assert (info["tensorShape"], info["sprite"]["singleImageDim"]) == ([100, 3], [8, 8])
    query = {"run": RUN, "name": "helix:00050"}
    index = np.arange(100)
    helix = [np.cos(2 * np.pi * index / 25), np.sin(2 * np.pi * index / 25), index / 50]
    vectors = np.frombuffer(board.get_bytes("projector/tensor", **query), "float32")
    np.testing.assert_allclose(vectors.reshape(100, 3).T, helix, atol=1e-6)
    labels = board.get_bytes("projector/metadata", **query).decode().splitlines()
    assert labels == ["label\tturn", *(f"point {i}\t{i // 25}" for i in index)]
    sprite = picture(board.get_bytes("projector/sprite_image", **query))
    np.testing.assert_array_equal(sprite, np.kron(2 * index.reshape(10, 10, 1), np.ones((8, 8, 3))))


def test_any_tag_and_label_reach_the_projector(board):
    infos = board.wait_for("projector/info", run="words")["embeddings"]
    assert [info["tensorName"] for info in infos] == [f"{ODD_TAG}:00007", "..:00007", "..:00008"]
    for info in infos:
        query = {"run": "words", "name": info["tensorName"]}
        assert board.get_bytes("projector/tensor", **query) == np.arange(10, dtype="f4").tobytes()
        labels = board.get_bytes("projector/metadata", **query).decode()
        assert labels.split("\n") == ["a b", "c  d", "\u200b", " \u3000\u200b", "e", ""]


def test_a_resumed_run_hides_abandoned_steps_as_far_as_the_loader_allows(board):
    resumed = [(0, 1), (1, 1), (2, 2), (3, 2)]
    wait_until(lambda: board.scalars("resumed", "again") == resumed, "the resumed steps")
    kept = range(5 if board.loader == "rust" else 2)
    assert board.scalars("resumed", "stopped") == [(step, 1) for step in kept]


def test_awkward_values_upset_no_loader(board):
    def buckets(tag):
        board.wait_for("distributions/distributions", count=2, run="awkward", tag=tag)
        _, _, rows = board.get("histograms/histograms", run="awkward", tag=tag)[1]
        return [[high, count] for _, high, count in rows if count]

    table = board.wait_for("text/text", count=2, run="awkward", tag="table", markdown="false")
    assert table[1]["text"].count("<td>") == 4
    assert "\\xff" in table[1]["text"]
    assert buckets("partly finite") == [[1, 1]]
    assert buckets("huge") == [pytest.approx([1e30, 1])]
    assert buckets("empty") == []
    for tag, value in {"labelled": 0.5, "float32": 0.5, "bfloat16": 999424}.items():
        assert board.scalars("awkward", tag, 2) == [(0, value), (1, value)]
    wide = board.get("scalars/scalars", run="awkward", tag="float64")
    assert len(wide or []) == (0 if board.loader == "rust" else 2)


def test_each_tag_warns_once_and_a_refusal_stops_nothing(awkward):
    assert awkward.count('tag "refused": expected pixels') == 2
    assert awkward.count('tag "partly finite": 1 of 2 values are not finite') == 1
    assert awkward.count('tag "empty": there are no values') == 1
    assert len(awkward.splitlines()) == 4


def test_an_embedding_larger_than_an_event_is_streamed(start_daemon):
    daemon = start_daemon()
    row = np.random.default_rng(1).normal(size=768).astype("float32")
    vectors = np.broadcast_to(row, (50_000, 768))
    probe("embedding", env=os.environ | daemon.client_env, run="big", tag="t", x=vectors)
    path = daemon.logdir / "big/00000/t/tensors.tsv"
    with path.open() as file:
        first = file.readline()
        assert sum(line == first for line in file) == 49_999
    assert path.stat().st_size == 50_000 * len(first) > 128 << 20
    path.unlink()
    np.testing.assert_array_equal(np.array(first.split("\t"), "float32"), row)


def test_a_refused_embedding_leaves_no_file(daemon, log):
    refused = log("embedding", check=False, run="bad", tag="t", x=np.ones((3, 2)), labels="a|b")
    assert b'tag "t": expected 3 labels' in refused.stderr
    refused = log("embedding", check=False, run="bad", tag="t", x=np.ones(3))
    assert b"expected vectors of shape [N, D], got [3]" in refused.stderr
    assert all("tfevents" in path.name for path in (daemon.logdir / "bad").iterdir())
