"""Ways in which scripts bend a writer. Each logs to `out`, and returns what a script would see."""

import functools
import glob
import inspect
import os
from unittest import mock

import pandas
import torch

USES = []


def use(function):
    USES.append(function)
    return function


def log_a_little(writer, step=0):
    writer.add_scalar("loss", 0.5, step)
    writer.add_text("note", "text", step)
    writer.add_histogram("h", torch.arange(4.0), step)


@use
def logs_inside_torch_compile(lib):
    """The originals run uncompiled, since some releases of the tracer fail inside them."""
    compiled = torch.compile(backend="eager") if lib.original else lambda function: function
    with lib.SummaryWriter("out") as writer:

        @compiled
        def step(x, number):
            writer.add_scalar("sum", x.sum(), number)
            writer.add_scalars("ends", {"low": x.min()}, number)
            writer.add_histogram("x", x * 2, number)
            writer.add_image("image", x.sigmoid().reshape(1, 2, 2), number)
            writer.flush()
            return x.sum() + 1

        return [step(torch.arange(4.0) + number, number).item() for number in range(2)]


@use
def asks_for_the_file(lib):
    with lib.SummaryWriter("out", filename_suffix=".mine") as writer:
        log_a_little(writer)
        inner = writer.file_writer.event_writer
        name = (inner._ev_writer if lib.x else inner)._file_name
    return glob.glob("out/*.mine") == [name]


@use
def moves_a_closed_writer(lib):
    writer = lib.SummaryWriter("out/0")
    for fold in range(1, 4):
        log_a_little(writer, fold)
        writer.add_scalars("m", {"c": 1}, fold)
        writer.close()
        setattr(writer, "logdir" if lib.x else "log_dir", f"out/{fold}")


@use
def changes_the_suffix_of_a_closed_writer(lib):
    with lib.SummaryWriter("out") as writer:
        writer.close()
        setattr(writer, "_filename_suffix" if lib.x else "filename_suffix", ".later")
        log_a_little(writer)
    return len(glob.glob("out/*.later"))


@use
def names_the_step_of_an_embedding(lib):
    with lib.SummaryWriter("out") as writer:
        for step in ("best", "epoch 10", 1.5, -3, torch.tensor(2).item()):
            writer.add_embedding(torch.eye(2), ["a", "b"], global_step=step)


@use
def makes_its_own_file_writer(lib):
    class Nested(lib.SummaryWriter):
        def _get_file_writer(self):
            if self.file_writer is None:
                self.file_writer = lib.writer.FileWriter("out/inner")
                self.all_writers = {self.file_writer.get_logdir(): self.file_writer}
            return self.file_writer

    with Nested("out") as writer:
        log_a_little(writer)
        writer.add_embedding(torch.eye(2))


@use
def swaps_the_file_writer_for_a_mock(lib):
    with lib.SummaryWriter("out") as writer:
        with mock.patch.object(writer, "file_writer") as fake:
            log_a_little(writer)
        log_a_little(writer, 1)
    return [call.args[0].value[0].tag for call in fake.add_summary.call_args_list]


@use
def borrows_another_writers_file_writer(lib):
    with lib.SummaryWriter("out/a") as first, lib.SummaryWriter("out/b") as second:
        second.file_writer = first.file_writer
        log_a_little(second)


@use
def replaces_the_event_file_writer(lib):
    folders = []

    class Watched(lib.events.EventFileWriter):
        def __init__(self, logdir, *args, **kwargs):
            folders.append(logdir)
            super().__init__(logdir, *args, **kwargs)

    with mock.patch.object(lib.writer, "EventFileWriter", Watched), lib.SummaryWriter("out") as w:
        log_a_little(w)
        w.add_scalars("m", {"c": 1})
    return folders


@use
def writes_hyperparameters_as_lightning_does(lib):
    with lib.SummaryWriter("out") as writer:
        for summary in lib.writer.hparams({"lr": 0.5}, {"acc": 1}):
            writer._get_file_writer().add_summary(summary, 3)


@use
def opens_a_folder_twice_with_suffixes(lib):
    opened = functools.partial(lib.SummaryWriter, "out")
    with opened(filename_suffix=".a"), opened(filename_suffix=".b") as second:
        log_a_little(second)
    return [len(glob.glob(f"out/*.{suffix}")) for suffix in "ab"]


@use
def logs_a_row_of_a_table(lib):
    with lib.SummaryWriter("out") as writer:
        writer.add_scalars("m", pandas.DataFrame({"a": [1.5], "b": [2]}).iloc[0], 1)


@use
def checks_the_class(lib):
    with lib.SummaryWriter("out") as writer:
        return [
            isinstance(writer, lib.writer.SummaryWriter),
            isinstance(writer.file_writer, lib.writer.FileWriter),
            isinstance(writer.file_writer.event_writer, lib.events.EventFileWriter),
        ]


@use
def mixes_in_a_class_before_and_after(lib):
    seen = []

    class Before:
        def add_scalar(self, tag, *args):
            seen.append(tag)
            super().add_scalar(f"before/{tag}", *args)

    class After:
        def describe(self):
            return os.path.basename(self.file_writer.get_logdir())

    with type("Both", (Before, lib.SummaryWriter, After), {})("out") as writer:
        log_a_little(writer)
        return seen, writer.describe()


@use
def skips_the_constructor_on_other_ranks(lib):
    class OnRankZero(lib.SummaryWriter):
        def __init__(self, rank):
            self.rank = rank
            if rank == 0:
                super().__init__("out")

        def __getattribute__(self, name):
            silent = name.startswith("add_") and self.rank != 0
            return (lambda *_: None) if silent else super().__getattribute__(name)

    log_a_little(OnRankZero(1), 1)
    with OnRankZero(0) as writer:
        log_a_little(writer)


@use
def patches_the_conversion_of_scalars(lib):
    scalar = lib.writer.scalar
    with lib.SummaryWriter("out") as writer:
        log_a_little(writer)
        with mock.patch.object(lib.writer, "scalar", lambda tag, *_, **__: scalar(f"{tag}2", 2)):
            log_a_little(writer, 1)


@use
def moves_the_sub_runs(lib):
    with lib.SummaryWriter("out") as writer:
        writer.add_scalars("m", {"c": 1.0}, 0)
        with mock.patch.object(writer.file_writer, "get_logdir", lambda: "out/moved"):
            writer.add_scalars("m", {"c": 2.0}, 1)
        writer.add_scalars("m", {"c": 3.0}, 2)


@use
def patches_methods_to_take_more_keywords(lib):
    seen, cls = [], lib.writer.SummaryWriter

    def patched(name):
        inner = getattr(cls, name)

        def method(writer, *args, note=None, **kwargs):
            seen.append([name, args, kwargs, note])
            inner(writer, *args, **kwargs)
            return note

        return mock.patch.object(cls, name, method)

    with patched("__init__"), patched("add_scalar"), patched("add_text"), patched("flush"):
        writer = lib.SummaryWriter(log_dir="out", flush_secs=5)
        seen.append(writer.add_scalar("a", scalar_value=1, global_step=2, note="n"))
        writer.add_scalar("a", 2)
        writer.add_scalar("a", 3, 4, 5.0)
        writer.add_text("t", text_string="text", note="n")
        writer.flush(note="n")
    with writer:
        log_a_little(writer)
    return seen


@use
def keeps_keywords_of_its_own(lib):
    class Configured(lib.SummaryWriter):
        def __init__(self, folder, **kwargs):
            super().__init__(folder)
            self.kwargs = kwargs

    with Configured("out", project="mine") as writer:
        writer.add_scalars("m", {"c": 1}, 1)


@use
def wraps_what_the_class_itself_defines(lib):
    seen = []

    def noted(name, inner):
        return lambda *args, **kwargs: (seen.append(name), inner(*args, **kwargs))[1]

    cls = lib.SummaryWriter
    wrappers = {
        name: noted(name, member)
        for name, member in vars(cls).items()
        if inspect.isfunction(member) and name.startswith(("add_", "close", "__enter__"))
    }
    with mock.patch.multiple(cls, **wrappers), cls("out") as writer:
        log_a_little(writer)
    return seen


@use
def opens_other_writers_inside_a_patched_method(lib):
    def add_text(writer, tag, text):
        for folder in ("out/outer/below", "out/outer_beside"):
            with lib.SummaryWriter(folder) as inner:
                inner.add_scalar(tag, len(text))

    silent = {"write_to_disk": False} if lib.x else {}
    with mock.patch.object(lib.writer.SummaryWriter, "add_text", add_text):
        writer = lib.SummaryWriter("out/outer", **silent)
        writer.add_text("length", "text")
        writer.close()
