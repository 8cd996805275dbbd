"""Awkward values, on which other writers raise, lose or distort."""

import decimal
import fractions
import math
import warnings
from pathlib import Path

import decoded
import numpy as np
import pytest
import torch
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from tensorboard.util.tensor_util import make_ndarray

import tfeventd.tensorboardx
from harness.events import read_scalars
from harness.waiting import wait_until
from tfeventd import SummaryWriter, TfeventdWarning
from tfeventd._values import arrays

RUN = Path("log/run")
NAN = math.nan


@pytest.fixture(params=[SummaryWriter, tfeventd.tensorboardx.SummaryWriter], ids=["torch", "x"])
def writer(request, daemon):
    with request.param(RUN) as opened, warnings.catch_warnings():
        warnings.simplefilter("error", TfeventdWarning)
        yield opened


def logged(writer):
    writer.flush(wait=True)
    return decoded.values(RUN)


def pixels(value):
    return decoded.pixels(value.image.encoded_image_string)


def one_warning(call, match):
    with pytest.warns(TfeventdWarning, match=match) as caught:
        call()
        call()
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("number", [1e6, 1e-9])
def test_bfloat16_is_widened_to_float32(writer, number):
    tensor = torch.tensor(number, dtype=torch.bfloat16)
    writer.add_scalar("s", tensor)
    writer.add_histogram("h", tensor.expand(3))
    scalar, histogram = logged(writer)
    assert (
        scalar.simple_value == histogram.histo.max == tensor.item() == pytest.approx(number, 0.01)
    )


def test_histogram_has_the_finite_values_and_warns_once(writer):
    one_warning(lambda: writer.add_histogram("weights", np.array([1, NAN])), "weights")
    histogram = logged(writer)[0].histo
    assert (histogram.min, histogram.max, histogram.sum, histogram.num) == (1, 1, 1, 1)


@pytest.mark.parametrize("bins", ["tensorflow", "auto", 5, [0, 1]], ids=str)
@pytest.mark.parametrize("values", [[NAN], []], ids=str)
def test_histogram_of_nothing_is_empty_and_warns_once(writer, values, bins):
    one_warning(lambda: writer.add_histogram("weights", torch.tensor(values), 0, bins), "weights")
    histogram = logged(writer)[0].histo
    assert histogram.num == sum(histogram.bucket) == 0


@pytest.mark.parametrize(
    "call",
    [
        lambda w: w.add_mesh("m", np.zeros((1, 0, 3))),
        lambda w: w.add_embedding(np.zeros((0, 3)), []),
        lambda w: w.add_histogram_raw("h", 0, 0, 0, 0, 0, [], []),
        lambda w: w.add_custom_scalars({}),
    ],
)
def test_other_empty_input_warns_once(writer, call):
    one_warning(lambda: call(writer), "is empty")
    assert logged(writer) == []


def test_oblong_thumbnails_fill_a_square_number_of_cells(writer):
    writer.add_embedding(np.ones((3, 2)), label_img=np.ones((3, 1, 5, 2)))
    writer.flush(wait=True)
    assert decoded.pixels((RUN / "00000/default/sprite.png").read_bytes()).shape == (10, 4, 3)


def test_histogram_counts_a_huge_value_in_an_end_bucket(writer):
    writer.add_histogram("h", np.array([1e30]))
    histogram = logged(writer)[0].histo
    assert (histogram.bucket[-1], sum(histogram.bucket), histogram.max) == (1, 1, 1e30)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_float_pixels_are_clamped(writer, dtype):
    writer.add_image("i", np.array([[-0.5, 1.5, NAN, math.inf]], dtype), dataformats="HW")
    assert pixels(logged(writer)[0])[0, :, 0].tolist() == [0, 255, 0, 255]


def test_batch_of_rgba_images_is_logged(writer):
    batch = np.random.default_rng(0).integers(0, 256, (2, 4, 3, 5), np.uint8)
    writer.add_images("i", batch)
    assert np.array_equal(pixels(logged(writer)[0]), np.hstack(batch.transpose(0, 2, 3, 1)))


def test_stereo_audio_is_logged_in_either_layout(writer):
    sound = np.array([[1.0, -1.0], [0.0, 1.0], [-1.0, 0.0]])
    writer.add_audio("frames_first", sound)
    writer.add_audio("channels_first", torch.from_numpy(sound.T))
    clips = [decoded.samples(value.audio.encoded_audio_string) for value in logged(writer)]
    assert [clip.tolist() for clip in clips] == [(sound * 32767).tolist()] * 2


def test_hyperparameters_are_numbers_or_else_text_and_none_is_left_out(writer):
    numbers = {"int": np.int64(3), "float": np.float32(0.5), "tensor": torch.tensor(2)}
    others = {"list": [1, 2], "none": None, "array": np.arange(2), "path": Path("a/b"), 7: "5"}
    writer.add_hparams(numbers | others, {}, same_run=True)
    [value] = logged(writer)
    content = HParamsPluginData.FromString(value.metadata.plugin_data.content)
    assert decoded.as_dict(content.session_start_info)["hparams"] == {
        **{"int": 3, "float": 0.5, "tensor": 2, "list": "[1, 2]"},
        **{"array": "[0 1]", "path": "a/b", "7": "5"},
    }


def test_tensorboard_shows_an_empty_histogram_and_hyperparameters_of_the_run_itself(
    daemon, start_tensorboard, tmp_path
):
    with SummaryWriter(RUN) as writer, pytest.warns(TfeventdWarning):
        writer.add_hparams({"lr": 0.1}, {"acc": 0}, same_run=True)
        writer.add_scalar("acc", 0.75, 10)
        writer.add_histogram("nothing", [NAN], 4)
    assert [path for path in RUN.iterdir() if path.is_dir()] == []
    board = start_tensorboard(tmp_path / "log")
    assert board.wait_for("histograms/histograms", run="run", tag="nothing")[0][1] == 4
    board.scalars("run", "acc", 2)
    statuses = ["STATUS_UNKNOWN", "STATUS_SUCCESS"]
    query = {"experimentName": "", "allowedStatuses": statuses, "startIndex": 0, "sliceSize": 9}
    [row] = wait_until(lambda: board.wait_for("hparams/session_groups", query)["sessionGroups"])
    assert row["hparams"] == {"lr": 0.1}
    assert [(cell["name"]["tag"], cell["value"]) for cell in row["metricValues"]] == [("acc", 0.75)]


def test_only_the_tensorboardx_front_rewrites_a_tag(writer):
    writer.add_scalar("准确率 / top 1 (ema)", 1)
    expected = "准确率 / top 1 (ema)" if type(writer) is SummaryWriter else "准确率_/_top_1__ema_"
    assert logged(writer)[0].tag == expected


def test_fractional_step_is_cut_and_warns_once(writer):
    one_warning(lambda: writer.add_scalar("loss", 5, 1.9), "'loss': step 1.9 is logged as 1")
    writer.flush(wait=True)
    assert read_scalars(RUN) == {"loss": [(1, 5), (1, 5)]}


@pytest.mark.parametrize(
    ("method", "arguments", "got"),
    [
        ("add_scalar", [torch.ones(2)], r"Tensor of shape \[2\]"),
        ("add_scalar", [np.ones((0, 1))], r"shape \[0, 1\]"),
        ("add_scalar", [None], "None"),
        ("add_scalar", ["abc"], "'abc'"),
        ("add_scalar", [1j], "complex"),
        ("add_scalar", [10**400], "int"),
        ("add_scalar", [1, "abc"], "step.*'abc'"),
        ("add_scalar", [1, NAN], "step.*nan"),
        ("add_scalar", [1, 2**63], "64 bits"),
        ("add_scalar", [1, 0, NAN], "walltime.*nan"),
        ("add_scalars", [{"a": 1, "b": None}], "None"),
        ("add_scalars", [[1]], "dict"),
        ("add_histogram", [None], "None"),
        ("add_histogram", [["a"]], "list"),
        ("add_histogram", [[[1], [2, 3]]], "list"),
        ("add_histogram", [[1], 0, 0], "bins"),
        ("add_histogram", [[1], 0, "nope"], "nope"),
        ("add_histogram", [[1], 0, [2, 1]], "edges"),
        ("add_histogram_raw", [0, 1, 1, 1, 1, [1, 2], [1]], "2"),
        ("add_image", [np.zeros((8, 8, 3))], r"\[8, 8, 3\].*dataformats"),
        ("add_image", [np.zeros((8, 8))], "3 dimensions"),
        ("add_image", [np.zeros((3, 0, 8))], "0"),
        ("add_image", [np.zeros((3, 8, 8)), 0, None, "CHH"], "CHH"),
        ("add_image_with_boxes", [np.zeros((3, 8, 8)), np.zeros(4)], r"\[N, 4\]"),
        ("add_figure", [None], "None"),
        ("add_video", [np.zeros((1, 0, 3, 2, 2))], "pixel"),
        ("add_video", [np.zeros((1, 1, 3, 2, 2)), 0, 0], "fps"),
        ("add_audio", [np.zeros((20, 20))], "channels"),
        ("add_audio", [np.zeros(5), 0, 0], "sample_rate"),
        ("add_text", [5], "int"),
        ("add_pr_curve", [[1, 0], [0.5]], "1"),
        ("add_mesh", ["cube"], "cube"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_wrong_value_names_the_tag_and_what_it_got(writer, method, arguments, got):
    with pytest.raises((TypeError, ValueError), match=f"my_tag.*{got}"):
        getattr(writer, method)("my_tag", *arguments)
    writer.add_scalar("next", 1)
    assert [value.tag for value in logged(writer)] == ["next"]
    assert [path for path in RUN.iterdir() if path.is_dir()] == []


def test_any_kind_of_number_is_a_scalar(writer):
    kinds = [decimal.Decimal("1.5"), fractions.Fraction(3, 2), [1.5], np.longdouble(1.5), "1.5"]
    for value in [*kinds, torch.tensor([1.5]).to_sparse(), torch.tensor(1.5).to(torch.float8_e5m2)]:
        writer.add_scalar("s", value)
    assert [value.simple_value for value in logged(writer)] == [1.5] * 7


DENSE = torch.tensor([[0.0, 1.0], [2.0, 4.0]])


@pytest.mark.filterwarnings("ignore:.*(beta|prototype|deprecated)")
@pytest.mark.parametrize(
    "convert",
    [
        torch.Tensor.to_sparse,
        torch.Tensor.to_sparse_csr,
        torch.Tensor.to_mkldnn,
        torch.nn.Parameter,
        lambda t: torch.quantize_per_tensor(t, 0.5, 3, torch.quint8),
        lambda t: torch.nested.nested_tensor([t[0], t[1]], layout=torch.jagged),
        lambda t: t.to(torch.float8_e4m3fn),
        lambda t: t.to(torch.uint32),
        lambda t: t.bfloat16().T,
        lambda t: (t * -1j).conj().imag,
        lambda t: [row.requires_grad_() for row in t.clone()],
        lambda t: t.tolist(),
        lambda t: t.numpy().astype(np.longdouble),
        lambda t: t.numpy().astype(object),
        lambda t: np.rec.fromarrays([t.numpy().astype("u1"), t.numpy()])["f1"],
    ],
)
def test_any_kind_of_tensor_is_an_array(writer, convert):
    writer.add_histogram("dense", DENSE)
    writer.add_histogram("other", convert(DENSE))
    dense, other = logged(writer)
    assert dense.histo == other.histo


def test_tensor_on_the_meta_device_counts_as_nan(writer):
    writer.add_scalar("s", torch.empty((), device="meta"))
    assert math.isnan(logged(writer)[0].simple_value)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.uint8])
def test_tensor_in_memory_is_not_copied(dtype):
    tensor = torch.zeros(4, 6, dtype=dtype, requires_grad=dtype.is_floating_point)[1:, ::2].T
    assert arrays.as_array("t", tensor).ctypes.data == tensor.data_ptr()


@pytest.mark.parametrize("dtype", [torch.float16, torch.uint8, torch.uint16])
def test_tensors_that_pytorch_garbles_read_back(daemon, dtype):
    with SummaryWriter(RUN) as writer:
        writer.add_tensor("t", DENSE.to(dtype))
    assert make_ndarray(decoded.values(RUN)[0].tensor).tolist() == DENSE.tolist()


def test_text_from_a_file_name_that_is_not_utf8_is_escaped(daemon):
    with SummaryWriter(RUN) as writer:
        writer.add_scalar("caf\udce9", 1)
        writer.add_text("t", "caf\udce9")
    scalar, text = decoded.values(RUN)
    assert scalar.tag == text.tensor.string_val[0].decode() == "caf\\udce9"


def test_labels_stay_one_line_each_and_uint8_thumbnails_keep_their_pixels(writer):
    thumbnail = np.full((1, 3, 2, 2), 100, np.uint8)
    writer.add_embedding(np.ones((1, 2)), ["a\tb\nc"], thumbnail)
    writer.flush(wait=True)
    assert (RUN / "00000/default/metadata.tsv").read_text() == "a b c\n"
    assert (decoded.pixels((RUN / "00000/default/sprite.png").read_bytes()) == 100).all()


def test_tags_cannot_lead_a_sub_run_out_of_the_run(writer):
    with pytest.raises(ValueError, match="would leave the run"):
        writer.add_scalars("m", {"c/../../../out": 1})
    writer.add_scalars(str(Path("elsewhere").absolute()), {"c": 1})
    writer.flush(wait=True)
    assert all(RUN in path.parents for path in Path().rglob("*tfevents*"))


def test_masked_values_do_not_count(writer):
    losses = np.ma.array([1.0, 9.0], mask=[False, True])
    for value in (losses[:1], losses[1:], losses[1:].mean()):
        writer.add_scalar("s", value)
    writer.add_histogram("h", losses)
    *scalars, histogram = logged(writer)
    np.testing.assert_equal([scalar.simple_value for scalar in scalars], [1, NAN, NAN])
    assert (histogram.histo.max, histogram.histo.num, sum(histogram.histo.bucket)) == (1, 1, 1)


def test_sample_rate_may_be_a_numpy_float(writer):
    writer.add_audio("a", np.zeros(4), sample_rate=np.float32(16000))
    assert logged(writer)[0].audio.sample_rate == 16000
