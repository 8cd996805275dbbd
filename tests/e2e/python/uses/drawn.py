"""A use drawn from a seed: random calls, on a writer with random subclasses and patches."""

import collections
import contextlib
import enum
import inspect
import json
import random
from pathlib import Path, PurePosixPath
from unittest import mock

import numpy as np
import pandas
import torch

SEEDS = range(40)


class Text(str):
    pass


class Whole(int):
    pass


class Real(float):
    pass


class Table(dict):
    pass


Name = enum.Enum("Name", {"LOSS": "train/loss"}, type=str)
Split = enum.Enum("Split", {"VALID": "valid"}, type=str)
Split.__str__, Split.__format__ = str.__str__, str.__format__  # A StrEnum, which 3.10 lacks.
Epoch = enum.IntEnum("Epoch", {"LAST": 9})

TAGS = ["a", "b/c d", "é", Text("sub"), Name.LOSS, Split.VALID, np.str_("np"), b"bytes"]
TAGS += [PurePosixPath("p/q"), 7]
STEPS = [None, 0, 3, -1, Whole(4), Epoch.LAST, True, 5.0, "6", np.int32(7), np.uint64(8)]
STEPS += [np.float32(9), np.array(10), torch.tensor(11), torch.tensor([12]), pandas.Index([13])[0]]
TIMES = [None, None, 0, 12, 3.5, Real(4.5), Whole(5), np.float64(6.5), np.int64(7)]
NUMBERS = [0.25, 3, True, Real(1.5), Whole(2), Epoch.LAST, np.float16(0.5), np.uint8(7), np.True_]
NUMBERS += [np.array([2.5]), torch.tensor(1.5, requires_grad=True), torch.tensor([[4]]), "1.5"]
NUMBERS += [pandas.Series([6.5]), pandas.Series([1, 2]).mean(), [2.0], pandas.NA, None]
MAPPINGS = [dict, Table, collections.OrderedDict, lambda d: collections.defaultdict(int, d)]
MAPPINGS += [
    collections.UserDict,
    lambda d: pandas.Series(np.fromiter(d.values(), object), [*d], object),
]
ARRAYS = [np.asarray, np.float32, np.asfortranarray, np.ma.array, torch.tensor, np.ndarray.tolist]
ARRAYS += [lambda a: torch.nn.Parameter(torch.tensor(a).float()), pandas.DataFrame, pandas.Series]
FOLDERS = ["out", "out/", Text("out"), Path("out"), np.str_("out"), "./out"]


def draw_call(rng):
    pick = rng.choice

    def array(*shape, forms=None):
        values = np.random.default_rng(rng.getrandbits(32)).integers(0, 5, shape) / 4
        return pick(forms or ARRAYS[: {1: None, 2: -1}.get(len(shape), -2)])(values)

    def mapping(values, keys=TAGS[:7]):
        return pick(MAPPINGS)({pick(keys): pick(values) for _ in range(2)})

    tag, stamp = pick(TAGS), {"global_step": pick(STEPS), "walltime": pick(TIMES)}
    settings = [*NUMBERS[:6], "adam", Text("sgd"), Split.VALID, None]
    calls = {
        "add_scalar": lambda: ([tag, pick(NUMBERS)], stamp),
        "add_scalars": lambda: ([tag, mapping(NUMBERS)], stamp),
        "add_text": lambda: ([tag, pick(TAGS)], stamp),
        "add_histogram": lambda: ([tag, array(9)], {**stamp, "bins": pick(["auto", Whole(3)])}),
        "add_image": lambda: ([tag, array(4, 5)], {**stamp, "dataformats": pick(["HW", "wh"])}),
        # tensorboardX takes nested lists here, and logs nothing.
        "add_images": lambda: ([tag, array(2, 3, 4, 5, forms=ARRAYS[:5])], stamp),
        "add_audio": lambda: ([tag, array(8)], {**stamp, "sample_rate": pick([80, Whole(90)])}),
        "add_pr_curve": lambda: ([tag, array(9), array(9)], {**stamp, "num_thresholds": 5}),
        # The originals name a mesh's parts by str(tag), which no dashboard shows.
        "add_mesh": lambda: ([pick(TAGS[:4]), array(1, 4, 3)], stamp),
        # tensorboardX loses a metric whose tag it rewrites.
        "add_hparams": lambda: ([mapping(settings), mapping(NUMBERS, TAGS[2:7])], {}),
        "flush": lambda: ([], {}),
    }
    method = pick(["add_scalar"] * 4 + list(calls))
    return method, *calls[method]()


def shown(value):
    """What a patch can tell of an argument, less what differs from run to run."""
    if hasattr(value, "SerializeToString"):
        return [item.tag for item in getattr(value, "summary", value).value]
    if isinstance(value, float) and value > 1e9:
        return "now"
    return repr(value)


class Touches:
    """Wraps steps of the route. Each wrapper notes its arguments, and may change its tag."""

    def __init__(self, lib, rng):
        self.lib, self.rng, self.seen = lib, rng, set()

    def wrap(self, name, inner, like):
        signature, rename = inspect.signature(like), self.rng.random() < 0.5

        def wrapper(*args, **kwargs):
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            given = {k: v for k, v in bound.arguments.items() if k not in ("self", "wait")}
            if not getattr(given.get("event"), "file_version", ""):
                self.seen.add(json.dumps([name, *map(shown, given.values())]))
            if rename and type(given.get("tag")) is str:
                bound.arguments["tag"] += "_renamed"
            for value in given["summary"].value if rename and "summary" in given else ():
                value.tag += "_changed"
            return inner(*bound.args, **bound.kwargs)

        wrapper.__signature__ = signature
        return wrapper

    def method(self):
        names = ["add_scalar", "add_scalars", "add_image", "add_text", "_get_file_writer"]
        return self.rng.choice(names)

    def subclass(self, base):
        name = self.method()

        def inherited(writer, *args, **kwargs):
            return getattr(super(made, writer), name)(*args, **kwargs)

        made = type(
            "Sub", (base,), {name: self.wrap(f"subclass {name}", inherited, getattr(base, name))}
        )
        return made

    def patch(self, writer=None):
        """Of a class or a function, or of one of the writer's objects."""
        pick, module = self.rng.choice, self.lib.writer
        places = [
            (module.SummaryWriter, self.method()),
            (module.FileWriter, pick(["add_summary", "add_event"])),
            (self.lib.events.EventFileWriter, "add_event"),
            (module, pick(["scalar", "histogram", "image", "text"])),
        ]
        if writer is not None:
            places += [
                (writer, self.method()),
                (writer.file_writer, pick(["add_summary", "add_event"])),
                (writer.file_writer.event_writer, "add_event"),
            ]
        owner, name = pick(places)
        found = getattr(owner, name)

        def of_its_class(*args, **kwargs):
            return getattr(type(owner), name)(owner, *args, **kwargs)

        inner = of_its_class if inspect.ismethod(found) else found
        return mock.patch.object(owner, name, self.wrap(name, inner, found))


def original_takes(lib, call):
    method, args, kwargs = call
    with lib.SummaryWriter("trial") as writer:
        try:
            getattr(writer, method)(*args, **kwargs)
        except Exception:
            return False
    return True


def use(seed, lib):
    rng = random.Random(seed)
    calls = [draw_call(rng) for _ in range(30)]
    if lib.original is None:
        taken = [original_takes(lib, call) for call in calls]
    else:
        taken = json.loads((lib.original / f"seed{seed}/result.json").read_text())["returned"][0]

    touches, seen = Touches(lib, rng), []
    cls = lib.SummaryWriter
    for _ in range(rng.choice([0, 0, 1, 2])):
        cls = touches.subclass(cls)
    with contextlib.ExitStack() as patches:
        if rng.random() < 0.3:
            patches.enter_context(touches.patch())
        writer = cls(rng.choice(FOLDERS))
        for number, (method, args, kwargs) in enumerate(calls):
            if (luck := rng.random()) < 0.12:
                patches.enter_context(touches.patch(writer))
            elif luck < 0.2:
                patches.close()
            if method == "add_hparams":
                kwargs = {"name" if lib.x else "run_name": f"row{number}"}
            if taken[number]:
                touches.seen.clear()
                getattr(writer, method)(*args, **kwargs)
                seen.append([number, method, sorted(touches.seen)])
    writer.close()
    return taken, seen
