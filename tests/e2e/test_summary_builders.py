"""The C++ builders against PyTorch's, NumPy, Pillow and wave."""

import io
import wave

import numpy as np
import pytest
import torch
from PIL import Image
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.util.tensor_util import make_ndarray
from torch.utils.tensorboard import SummaryWriter
from torch.utils.tensorboard import summary as theirs

from summary_probe import build, probe

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float16", "float32", "float64"]


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture(scope="module")
def default_edges(tmp_path_factory):
    with SummaryWriter(tmp_path_factory.mktemp("torch")) as writer:
        return np.array(writer.default_bins)


def layouts(array):
    """The same elements in three layouts."""
    spread = np.repeat(array, 2, axis=-1)
    return [
        array,
        np.asfortranarray(array),
        np.flip(spread).copy()[..., ::2][(np.s_[::-1],) * array.ndim],
    ]


def assert_same_histogram(ours, values, bins, max_bins=None):
    ours = ours.value[0].histo
    expected = theirs.histogram("t", values, bins, max_bins).value[0].histo
    assert list(ours.bucket_limit) == list(expected.bucket_limit)
    assert list(ours.bucket) == list(expected.bucket)
    assert (ours.min, ours.max, ours.num) == (expected.min, expected.max, expected.num)
    assert ours.sum == pytest.approx(expected.sum, abs=1e-12 * np.abs(values.astype(float)).sum())
    assert ours.sum_squares == pytest.approx(expected.sum_squares, rel=1e-12)


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS, *FLOATS])
def test_histograms_of_any_type_and_layout_equal_pytorchs(dtype, random, default_edges):
    values = random.normal(scale=30, size=(7, 11, 67))
    values = (np.abs(values) if dtype[0] == "u" else values).astype(dtype)
    for view in layouts(values):
        assert_same_histogram(build("histogram", x=view), values, default_edges)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_histograms_equal_pytorchs_over_the_whole_range(dtype, random, default_edges):
    values = (random.normal(size=200_000) * 10 ** random.uniform(-14, 19, 200_000)).astype(dtype)
    assert_same_histogram(build("histogram", x=values), values, default_edges)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("towards", [-np.inf, None, np.inf])
def test_histograms_equal_pytorchs_at_and_next_to_every_edge(dtype, towards, default_edges):
    values = default_edges.astype(dtype)
    if towards:
        values = np.nextafter(values, values.dtype.type(towards))
    values = values[np.abs(values.astype(float)) <= default_edges[-1]]
    assert len(values) >= len(default_edges) - 2
    assert_same_histogram(build("histogram", x=values), values, default_edges)


def test_every_finite_16_bit_float_is_widened_exactly(default_edges):
    bits = np.arange(1 << 16, dtype="uint16")
    for dtype in ("float16", "bfloat16"):
        wide = torch.from_numpy(bits).view(getattr(torch, dtype)).float().numpy()
        triples = np.broadcast_to(bits[:, None], (len(bits), 3))
        stored = make_ndarray(build("mesh", x=triples, dtype=dtype).value[0].tensor)
        np.testing.assert_array_equal(stored[0, :, 0], wide)
        inside = np.abs(wide) < 1e19
        ours = build("histogram", x=bits[inside], dtype=dtype)
        assert_same_histogram(ours, wide[inside], default_edges)


def test_equal_given_and_joined_bins_equal_pytorchs(random, default_edges):
    for bins in (1, 2, 10, 30, 97, 1000):
        for values in (random.normal(size=999), np.linspace(-0.3, 0.9, bins + 1), np.full(3, 2.5)):
            assert_same_histogram(build("histogram", x=values, bins=bins), values, bins)
    values = random.normal(size=999)
    edges = np.sort(np.concatenate([random.normal(size=9), values[:9]]))
    ours = build("histogram", x=values, edges=",".join(map(repr, edges.tolist())))
    assert_same_histogram(ours, values, edges)
    for most in (1, 7, 100, 774, 1000, 5000):
        ours = build("histogram", x=values, max_bins=most)
        assert_same_histogram(ours, values, default_edges, most)


def pixels(summary):
    image = summary.value[0].image
    Image.open(io.BytesIO(image.encoded_image_string)).verify()
    decoded = np.atleast_3d(Image.open(io.BytesIO(image.encoded_image_string)))
    assert decoded.shape == (image.height, image.width, image.colorspace)
    return decoded


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("size", [(1, 1), (1, 70), (70, 1), (33, 47), (700, 300), (2, 140_000)])
def test_png_files_decode_to_the_same_pixels(channels, size, random):
    # Few levels make every kind of tie in the filter; none leave only long matches.
    for levels in (256, 4, 1):
        image = random.integers(levels, size=(*size, channels), dtype="uint8")
        for view in layouts(image):
            np.testing.assert_array_equal(pixels(build("image", x=view)), image)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", *FLOATS])
@pytest.mark.parametrize("shape", [(9, 13), (1, 9, 13), (4, 9, 13), (2, 1, 5, 7), (11, 3, 5, 37)])
def test_images_equal_pytorchs(dtype, shape, random):
    image = random.uniform(0, 255, shape) if dtype == "uint8" else random.uniform(-0.2, 1.2, shape)
    image = image.astype(dtype)
    expected = pixels(theirs.image("t", image, dataformats="NCHW"[-len(shape) :]))
    for view in layouts(image):
        np.testing.assert_array_equal(pixels(build("image", x=view, as_torch=1)), expected)


@pytest.mark.parametrize(
    ("suffix", "mode", "options"),
    [
        ("png", "RGBA", {}),
        ("jpg", "L", {}),
        ("jpg", "RGB", {"progressive": True}),
        ("gif", "RGB", {}),
    ],
)
def test_encoded_images_are_stored_with_their_size(suffix, mode, options, tmp_path):
    path = tmp_path / f"picture.{suffix}"
    Image.new(mode, (300, 7)).save(path, **options)
    image = build("encoded_image", path=path).value[0].image
    assert (image.width, image.height, image.colorspace) == (300, 7, len(mode))
    assert image.encoded_image_string == path.read_bytes()

    path.write_bytes(path.read_bytes()[:9])
    assert b"expected the bytes of a PNG" in probe("encoded_image", path=path, check=False).stderr


@pytest.mark.parametrize("channels", [1, 2, 6])
def test_wav_files_decode_to_the_same_samples(channels, random):
    clip = random.uniform(-1.1, 1.1, (1, 5000, channels))
    for view in layouts(clip):
        (file,) = build("audio", x=view, rate=22050).value[0].tensor.string_val
        with wave.open(io.BytesIO(file)) as sound:
            assert sound.getparams()[:4] == (channels, 2, 22050, 5000)
            samples = np.frombuffer(sound.readframes(5000), "<i2").reshape(clip.shape)
        np.testing.assert_array_equal(samples, np.trunc(clip.clip(-1, 1) * 32767))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_audio_equals_pytorchs(dtype, random):
    clip = random.uniform(-1, 1, 50_000).astype(dtype)
    assert build("audio", x=clip, rate=8000, as_torch=1) == theirs.audio("t", clip, 8000)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("thresholds", [2, 11, 127])
def test_pr_curves_equal_pytorchs(dtype, thresholds, random):
    scores = np.concatenate([random.random(3000), np.linspace(0, 1, thresholds)]).astype(dtype)
    labels = random.random(len(scores)) < scores
    for weights in (None, np.array(0.5), random.integers(8, size=len(scores)) / 4):
        ours = build("pr_curve", x=scores, labels=labels, thresholds=thresholds, weights=weights)
        assert ours == theirs.pr_curve("t", labels, scores, thresholds, weights)


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS, *FLOATS, "complex64", "complex128"])
def test_tensorboard_reads_tensors_of_any_type(dtype, random):
    tensor = random.uniform(0 if dtype[0] == "u" else -100, 100, (2, 3, 4)).astype(dtype)
    for view in layouts(tensor):
        stored = make_ndarray(build("tensor", x=view).value[0].tensor)
        np.testing.assert_array_equal(stored, tensor, strict=True)


def test_meshes_and_layouts_equal_pytorchs(random):
    vertices = random.normal(size=(2, 5, 3)).astype("float32")
    faces, colors = random.integers(5, size=(2, 4, 3)), random.integers(256, size=(2, 5, 3))
    ours = build("mesh", x=vertices, faces=faces, colors=colors)
    assert ours == theirs.mesh("t", vertices, colors, faces, None)
    assert build("mesh", x=vertices) == theirs.mesh("t", vertices, None, None, None)

    layout = {"c": {"l": ["Multiline", ["a", "b"]], "m": ["Margin", ["v", "lo", "hi"]]}}
    assert build("layout") == theirs.custom_scalars(layout)


def test_hyperparameters_equal_pytorchs():
    def decoded(value):
        plugin = value.metadata.plugin_data
        return value.tag, plugin.plugin_name, HParamsPluginData.FromString(plugin.content)

    expected = theirs.hparams(
        {"optimizer": "adam", "lr": 0.5}, {"loss": 0}, {"optimizer": ["adam", "sgd"]}
    )
    assert [decoded(value) for value in build("hparams").value] == [
        decoded(summary.value[0]) for summary in expected
    ]
