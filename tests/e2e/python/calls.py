"""Calls of every method, on seeded random inputs, that PyTorch's and tensorboardX's writers take.

Each function gets a writer, a random generator and whether the writer has tensorboardX's interface.
"""

import numpy as np
import onnx
import torch
from matplotlib.figure import Figure

HPARAMS_LACK_A_STEP = torch.__version__ < "2.2"
TAGS = ["loss", "train/acc", "准确率 / top 1 (ema)", "/lead.ing-1", "a%b"]


def forms(array):
    """The same values in each kind of container and layout."""
    yield array
    yield np.asfortranarray(array)
    yield array[::-1].copy()[::-1]
    yield np.repeat(array, 2, axis=-1)[..., ::2]
    yield array.astype(array.dtype.newbyteorder(">")) if array.itemsize > 1 else array
    tensor = torch.from_numpy(array.copy())
    yield tensor
    yield tensor.transpose(0, -1).contiguous().transpose(0, -1)
    if tensor.is_floating_point():
        yield tensor.requires_grad_()


def scalars(w, rng, x):
    number = rng.normal() * 10.0 ** rng.integers(-9, 9)
    tensor = torch.tensor(number)
    kinds = [number, float(number), int(number), True, np.float16(0.1), np.int8(-3), 2**40 + 1]
    kinds += [np.array(number), np.array([[number]]), tensor, tensor.double().reshape(1, 1)]
    kinds += [tensor.clone().requires_grad_(), torch.tensor(7), float("nan"), float("-inf"), 1e39]
    kinds += [np.float32(-1), np.longdouble(number), np.uint64(2**63), torch.tensor(True)]
    for step, value in enumerate(kinds):
        w.add_scalar(TAGS[step % len(TAGS)], value, step)
    for step in (None, -5, 2**62, np.int64(3), torch.tensor(4), 5.0, True):
        w.add_scalar("step", 1.0, step)
    for walltime in (0, 0.0, 12, 34.5, np.float64(6.25)):
        w.add_scalar(tag="time", scalar_value=1.0, global_step=1, walltime=walltime)
    if x:
        w.add_scalar("named", number, 1, None, "Name", "*Why*")
        w.add_scalar("described", number, summary_description="Only why")
    else:
        w.add_scalar("single", number, 1, None, True)
        w.add_scalar("double", number, 1, new_style=True, double_precision=True)
        w.add_scalar("old", number, 1, double_precision=True)


def scalars_in_sub_runs(w, rng, x):
    for step in range(3):
        w.add_scalars("m/n", {"c": rng.normal(), "d/e": torch.tensor(2.0)}, step)
    w.add_scalars("top 1", {"é": 1}, walltime=5)
    w.flush()


def default_metadata(w, rng, x):
    with w.use_metadata(global_step=7, walltime=8.5):
        w.add_scalar("a", 1.0)
        w.add_scalar("a", 2.0, 9)
        w.add_text("t", "text", walltime=3)
    w.add_scalar("a", 3.0)


def tensors(w, rng, x):
    values = torch.from_numpy(rng.normal(size=(2, 3, 4)) * 50)
    types = [torch.float32, torch.float64, torch.int8, torch.int16, torch.int32, torch.int64]
    for step, dtype in enumerate([*types, torch.bool, torch.complex64, torch.complex128]):
        w.add_tensor(f"t/{dtype}", values.to(dtype).permute(2, 0, 1), step, walltime=1)
    w.add_tensor("rank 0", values[0, 0, 0])
    w.add_tensor("empty", torch.zeros(0, 3))
    w.add_tensor("gradient", values.float().requires_grad_())


def histograms(w, rng, x):
    values = rng.normal(size=(7, 50)) * 10.0 ** rng.integers(-6, 3)
    for dtype in (np.float64, np.float32, np.float16, np.int32, np.uint8, bool):
        array = (np.abs(values) % 200 if dtype == np.uint8 else values).astype(dtype)
        for step, form in enumerate(forms(array)):
            w.add_histogram(TAGS[step % len(TAGS)], form, step)
    edges = np.sort(rng.choice(values.ravel(), 9, replace=False))
    for bins in ("auto", "fd", "sturges", 1, 30, np.int64(7), edges, edges.tolist()):
        for max_bins in (None, 4):
            w.add_histogram("bins", values, 1, bins, 2.0, max_bins)
    for size in (2, 3, 4, 5, 6, 70):
        for rule in ("auto", "fd", "scott"):
            w.add_histogram("rules", rng.normal(size=size).astype(np.float32), size, rule)
    sparse = rng.normal(size=70_000) * (rng.random(70_000) < 0.2)
    outlier = np.append(values.ravel(), 30 * values.max())
    for array in (sparse.astype(np.float16), (sparse * 99).astype(np.int16), outlier, np.zeros(9)):
        for bins in ("tensorflow", "auto", "fd", 64, np.linspace(-1, 1, 11)):
            w.add_histogram("many", array, 1, bins)
    w.add_histogram("joined", values, max_bins=int(rng.integers(2, 400)))
    w.add_histogram("constant", np.full(5, 3.0), bins=4)
    w.add_histogram("number", 2.5)
    w.default_bins = [-1e9, 0, 1e9]
    w.add_histogram("own default", values)
    counts, limits = np.histogram(values, 12)
    statistics = values.min(), values.max(), values.size, values.sum(), (values**2).sum()
    w.add_histogram_raw(TAGS[2], *statistics, limits[1:].tolist(), counts.tolist(), 3, 4.0)


def images(w, rng, x):
    height, width = rng.integers(5, 20, 2)
    for channels in (1, 3, 4):
        unit = rng.integers(0, 256, (channels, height, width)) / 255
        arrays = [unit, unit.astype(np.float32), unit.astype(np.float16), unit > 0.5]
        for array in [*arrays, (unit * 255).astype(np.uint8), (unit > 0.5).astype(np.int64)]:
            for step, form in enumerate(forms(array)):
                w.add_image(TAGS[step % len(TAGS)], form, step)
    cube = rng.random((height, width, 3), np.float32)
    # Several bands of rows: some are like a photo's, and some flat.
    large = np.cumsum(rng.integers(-3, 4, (3, 400, 301)), axis=2).astype(np.uint8)
    large[:, 150:280] = 200
    w.add_image("large", large)
    w.add_image("hwc", cube, 1, 2.0, "HWC")
    w.add_image("whc", cube, dataformats="whc")
    w.add_image("hw", cube[..., 0], dataformats="HW")
    w.add_image("wh", cube[..., 0], dataformats="WH")
    for count in (1, 3, 8, 9, 17):
        for channels in (1, 3):
            batch = rng.random((count, channels, height, width), np.float32)
            w.add_images("grid", torch.from_numpy(batch), count)
            w.add_images("grid/last", batch.transpose(0, 2, 3, 1), count, 1.0, "NHWC")
    if x:
        w.add_images("list", [cube, 1 - cube], dataformats="HWC")
        w.add_images("tensors", list(torch.from_numpy(batch)), dataformats="CHW")


def images_with_boxes(w, rng, x):
    picture = rng.random((3, 60, 80), np.float32)
    boxes = np.sort(rng.random((3, 2, 2)) * 60, axis=1).reshape(3, 4)
    w.add_image_with_boxes(TAGS[2], picture, boxes, 1, 2.0)
    w.add_image_with_boxes("named", picture[:1], torch.from_numpy(boxes), labels=["cat", "g", ""])
    w.add_image_with_boxes("one", picture.T, boxes[:1].astype(int), dataformats="WHC", labels="dog")
    w.add_image_with_boxes("none", (picture * 255).astype(np.uint8), np.zeros((0, 4)))


def figures(w, rng, x):
    drawn = [Figure(figsize=(1.2, 0.9), dpi=50) for _ in range(3)]
    for figure in drawn:
        figure.subplots().plot(rng.normal(size=9))
    w.add_figure(TAGS[2], drawn[0], 1, False, 2.0)
    w.add_figure("list", drawn[1:])


def audio(w, rng, x):
    sound = rng.uniform(-1, 1, 300)
    for array in (sound, sound.astype(np.float32)):
        for step, form in enumerate(forms(array)):
            if not (x and isinstance(form, np.ndarray) and not form.dtype.isnative):
                w.add_audio(TAGS[step % len(TAGS)], form, step)
    w.add_audio("rate", sound.reshape(-1, 1), 1, 8000, 2.0)
    w.add_audio("second axis", sound.reshape(-1, 2) if x else sound.reshape(1, -1))


def text(w, rng, x):
    for step, tag in enumerate(TAGS):
        w.add_text(tag, "".join(map(chr, rng.integers(0, 0xD000, 20))), step)
    w.add_text("empty", "", walltime=0)


def graphs(w, rng, x):
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.ReLU())
    w.add_graph(model, torch.zeros(1, 3), use_strict_trace=False)


def onnx_graphs(w, rng, x):
    make = onnx.helper
    nodes = [
        make.make_node("LeakyRelu", ["x"], ["é"], alpha=rng.random()),
        make.make_node("Transpose", ["é"], ["y"], perm=[1, 0]),
    ]
    ports = [
        [make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("x", ["batch", 300]), ("y", [300, -1]))
    ]
    onnx.save(make.make_model(make.make_graph(nodes, "g", *ports)), "model.onnx")
    w.add_onnx_graph("model.onnx")


def openvino_graphs(w, rng, x):
    with open("model.xml", "w", encoding="utf-8") as file:
        file.write("""<net><layers>
            <layer id="0" name="in"/><layer id="1" name="é/conv"/><layer id="2" name="out"/>
            </layers><edges>
            <edge from-layer="0" to-layer="1"/><edge from-layer="1" to-layer="2"/>
            </edges></net>""")
    w.add_openvino_graph("model.xml")


def embeddings(w, rng, x):
    # tensorboardX leaves the unused part of a sprite uninitialised.
    count = 9 if x else 7
    vectors = rng.normal(size=(count, 5)).astype(np.float32)
    thumbnails = torch.from_numpy(rng.random((count, 3, 4, 4), np.float32))
    w.add_embedding(vectors)
    w.add_embedding(torch.from_numpy(vectors), list(range(count)), thumbnails, 12, "a/b%c é")
    rows = [[f"label {i}", i / 2] for i in range(count)]
    w.add_embedding(vectors.astype(float), rows, thumbnails[:, :1], 123456, "t", ["name", "half"])


def pr_curves(w, rng, x):
    labels, predictions = rng.integers(0, 2, 200), rng.random(200)
    w.add_pr_curve(TAGS[2], labels, predictions)
    w.add_pr_curve("tensors", torch.from_numpy(labels > 0), torch.tensor(predictions).float(), 1)
    w.add_pr_curve("capped", labels, predictions, 2, 500, 0.5, 3.0)
    w.add_pr_curve("weights", labels, predictions, 2, 11, rng.integers(0, 9, 200) / 4)
    w.add_pr_curve("ends", np.array([0, 1, 1]), np.array([0.0, 1.0, 0.5]), num_thresholds=3)
    w.add_pr_curve("one threshold", labels, predictions, num_thresholds=1)
    w.add_pr_curve("empty", np.zeros(0), np.zeros(0))
    w.add_pr_curve_raw(TAGS[2], *rng.random((6, 5)), 4, 5, None, 6.0)


def custom_scalars(w, rng, x):
    charts = {"lines": ["Multiline", ["a", "b.*"]], "band": ["Margin", ["v", "lo", "hi"]]}
    w.add_custom_scalars({"é": charts, "empty": {}})
    w.add_custom_scalars_multilinechart(["a", "b"])
    w.add_custom_scalars_marginchart(["v", "lo", "hi"], "category", "title")


def meshes(w, rng, x):
    vertices = torch.from_numpy(rng.normal(size=(2, 6, 3)))
    colors, faces = rng.integers(0, 256, (2, 6, 3)), rng.integers(0, 6, (2, 4, 3))
    w.add_mesh(TAGS[2], vertices)
    w.add_mesh("colors", vertices.float(), colors)
    w.add_mesh("all", vertices, colors, faces, {"z": 1, "camera": {"fov": 75}}, 3, 4.0)


def hparams(w, rng, x):
    settings = {"lr": rng.random(), "layers": 3, "name": "é", "flag": True, "zero": 0, "blank": ""}
    metrics = {"hparam/acc": rng.random(), "loss": torch.tensor(2.0)}
    w.add_hparams(settings, metrics)
    if x:
        w.add_hparams({"optimizer": torch.optim.SGD}, {}, "sub/run", 5)
        w.add_hparams(settings, metrics, name="stepped", global_step=5)
    else:
        domains = {"layers": [1, 3], "name": ["é", "e"], "flag": [True, False]}
        step = [] if HPARAMS_LACK_A_STEP else [5]
        settings["tensor"] = torch.tensor([2.5])
        w.add_hparams(settings, metrics, domains, "sub/run", *step)


COMMON = [scalars, scalars_in_sub_runs, histograms, images, images_with_boxes, figures, audio, text]
COMMON += [graphs, onnx_graphs, embeddings, pr_curves, custom_scalars, meshes, hparams]
TORCH = [*COMMON, tensors]
TENSORBOARDX = [*COMMON, default_metadata, openvino_graphs]
