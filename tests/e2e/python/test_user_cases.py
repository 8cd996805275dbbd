"""Rare uses in which a writer easily loses data, or uses too much memory."""

from pathlib import Path

import decoded
import numpy as np
import pytest
import tensorboardX
import torch.utils.tensorboard
from jobs import points, run_job
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import tfeventd.tensorboardx
from harness.events import event_files, read_events, read_scalars
from tfeventd import SummaryWriter

RUN = Path("run")
each_front = pytest.mark.parametrize("cls", [SummaryWriter, tfeventd.tensorboardx.SummaryWriter])
pytestmark = pytest.mark.usefixtures("daemon")


def shown_by_old_loader(folder, tag):
    return [event.step for event in EventAccumulator(str(folder)).Reload().Tensors(tag)]


def sub_run(cls, key):
    return RUN / (f"m_{key}" if cls is SummaryWriter else f"m/{key}")


@each_front
def test_purge_reaches_sub_runs_once(cls):
    for purge_step, steps in ((None, range(10)), (5, [5, 6])):
        with cls(RUN, purge_step=purge_step) as writer:
            for step in steps:
                writer.add_scalars("m", {"a": 1}, step)
                writer.close()
    assert shown_by_old_loader(sub_run(cls, "a"), "m") == list(range(7))


@each_front
def test_purge_hides_nothing_that_another_rank_has_logged_since(cls):
    with cls(RUN) as writer:
        for step in range(10):
            writer.add_scalars("m", {"old": 1}, step)
    with cls(RUN, purge_step=5) as first, cls(RUN, purge_step=5) as second:
        second.flush(wait=True)
        for step, writer in enumerate((first, second), 5):
            writer.add_scalars("m", {"old": 1, "new": 1}, step)
            writer.flush(wait=True)
    assert shown_by_old_loader(sub_run(cls, "old"), "m") == list(range(7))
    assert shown_by_old_loader(sub_run(cls, "new"), "m") == [5, 6]


@pytest.mark.parametrize("earlier", [SummaryWriter, torch.utils.tensorboard.SummaryWriter])
def test_purge_hides_nothing_that_a_forked_child_has_logged_since(earlier):
    with earlier(str(RUN)) as writer:
        for step in range(10):
            writer.add_scalars("m", {"a": 1}, step)
    run_job("""
        with SummaryWriter("run", purge_step=5) as w:
            w.flush(wait=True)
            if os.fork() == 0:
                w.add_scalars("m", {"a": 1}, 5)
                w.close()
                os._exit(0)
            os.wait()
            w.add_scalars("m", {"a": 1}, 6)
    """)
    assert shown_by_old_loader(RUN / "m_a", "m") == list(range(7))


@each_front
def test_purge_leaves_other_runs_in_the_folder_alone(cls):
    others = {RUN / "eval": ["m"], sub_run(cls, "more"): ["m", "n"]}
    for folder, tags in others.items():
        with cls(folder) as writer:
            for tag in tags:
                writer.add_scalar(tag, 1, 9)
    cls(RUN, purge_step=5).close()
    assert [shown_by_old_loader(folder, "m") for folder in others] == [[9], [9]]


def test_writer_made_in_a_patched_method_inherits_only_below_and_what_it_leaves_open(
    daemon, start_daemon, tmp_path
):
    outer = start_daemon(logdir=tmp_path / "outer")
    script = """
        import tensorboardX
        from tfeventd.tensorboardx import SummaryWriter
        def add_text(*_):
            SummaryWriter("exp/below").add_scalar("a", 0, 0)
            SummaryWriter("exp_beside").add_scalar("a", 0, 0)
            usual = os.environ["TFEVENTD_SOCKET"]
            SummaryWriter(run="exp/named", socket=usual).add_scalar("a", 0, 0)
        tensorboardX.SummaryWriter.add_text = add_text
        SummaryWriter(run="exp", socket=sys.argv[1]).add_text("t", "text")
    """
    run_job(script, outer.socket)
    for folder in (outer.logdir / "exp/below", Path("exp_beside"), daemon.logdir / "exp/named"):
        assert read_scalars(folder) == {"a": points(1)}


def test_patch_of_an_open_writers_original_gets_keywords_and_leaves_no_trace():
    run_job("""
        from unittest import mock
        import tensorboardX
        from tfeventd.tensorboardx import SummaryWriter
        w, plain = SummaryWriter("run"), SummaryWriter.add_scalar
        with mock.patch.object(tensorboardX.SummaryWriter, "add_scalar") as patch:
            w.add_scalar("a", 0, 0)
            w.add_scalar("a", 1, global_step=1, note="n")
        expected = [mock.call("a", 0, 0), mock.call("a", 1, global_step=1, note="n")]
        assert patch.mock_calls == expected
        w.add_scalar("a", 0, 0)
        assert SummaryWriter.add_scalar is plain
    """)
    assert read_scalars(RUN) == {"a": points(1)}


@each_front
@pytest.mark.parametrize(
    "call",
    [
        lambda w: w.add_scalars("m", {"ok": 1, "x/../y": 2}),
        lambda w: w.add_scalars("m", {"ok": 1, "x\0": 2}),
        lambda w: w.add_scalars("m", {"ok": 1, "x" * 300: 2}),
        lambda w: w.add_scalars("m", {"ok": 1}, "soon"),
        lambda w: w.add_hparams({"a": 1}, {"ok": 1, "bad": "text"}),
        lambda w: w.add_hparams({"a": 1}, {"ok": 1}, global_step="soon"),
        lambda w: w.add_embedding(np.eye(2), ["one label"]),
    ],
)
def test_nothing_of_a_refused_call_is_logged(cls, call):
    with cls(RUN) as writer, pytest.raises((ValueError, OSError)):
        call(writer)
    files = [path for path in RUN.rglob("*") if path.is_file()]
    assert all("tfevents" in file.name and not read_events(file) for file in files)


@pytest.mark.parametrize("name", ["a\x9bb", "a\x7fb\n", "a\u202eb", "..", "tfevents", "a\udce9"])
def test_any_text_names_an_embedding_or_its_step(name):
    with SummaryWriter(RUN) as writer:
        writer.add_embedding(np.eye(2), tag=name)
        writer.add_embedding(np.eye(2), global_step=name)
        writer.flush(wait=True)
    entries = decoded.folder(RUN)["projector_config.pbtxt"]["embeddings"]
    assert [(RUN / entry["tensor_path"]).read_text() for entry in entries] == ["1\t0\n0\t1\n"] * 2


@pytest.mark.parametrize(
    "earlier", [SummaryWriter, torch.utils.tensorboard.SummaryWriter, tensorboardX.SummaryWriter]
)
def test_a_rerun_shows_its_own_labels_of_an_embedding(earlier):
    def listed():
        entries = decoded.folder(RUN)["projector_config.pbtxt"]["embeddings"]
        return [(entry["tensor_name"], "metadata_path" in entry) for entry in entries]

    with earlier(str(RUN)) as writer:
        writer.add_embedding(np.eye(2), label_img=torch.ones(2, 3, 4, 4), tag="Zoé's")
        writer.add_embedding(np.eye(2), tag="other")
    with SummaryWriter(RUN) as writer:
        writer.add_embedding(np.eye(2), ["p", "q"], tag="Zoé's")
    assert listed() == [("Zoé's:00000", True), ("other:00000", False)]
    with SummaryWriter(RUN) as writer:
        writer.add_embedding(np.eye(3), tag="Zoé's")
    assert listed() == [("Zoé's:00000", False), ("other:00000", False)]


def test_destructor_logs_while_python_exits():
    finished = run_job("""
        import numpy
        class Reporter:
            def __init__(self):
                self.writer, self.values = SummaryWriter("run"), numpy.ones((1, 2, 2))
            def __del__(self):
                self.writer.add_histogram("histogram", self.values)
                self.writer.add_image("image", self.values)
                self.writer.add_scalar("scalar", self.values[0, 0, 0])
                self.writer.add_audio("audio", self.values[0, 0])
                self.writer.add_pr_curve("curve", self.values[0, 0], self.values[0, 0])
                self.writer.add_tensor("tensor", self.values)
                self.writer.add_embedding(self.values[0], ["a", "b"])
                self.writer.close()
        reporter = Reporter()
    """)
    assert finished.stderr == ""
    assert [value.tag for value in decoded.values(RUN)] == [
        *("histogram", "image", "scalar", "audio", "curve", "tensor")
    ]


def test_replicated_dtensor_is_logged_and_a_sharded_one_names_the_remedy():
    script = """
        import torch
        from torch.distributed.tensor import DTensor, Replicate, Shard, init_device_mesh
        torch.distributed.init_process_group("gloo", "file://" + sys.argv[1], world_size=1, rank=0)
        mesh, values = init_device_mesh("cpu", (1,)), torch.arange(4.0)
        w = SummaryWriter("run")
        w.add_histogram("plain", values)
        w.add_histogram("replicated", DTensor.from_local(values, mesh, [Replicate()]))
        try:
            w.add_histogram("sharded", DTensor.from_local(values, mesh, [Shard(0)]))
        except TypeError as error:
            print(error)
    """
    finished = run_job(script, Path("store").absolute(), env={"GLOO_SOCKET_IFNAME": "lo"})
    assert "'sharded'" in finished.stdout and "full_tensor()" in finished.stdout
    plain, replicated = decoded.values(RUN)
    assert plain.histo == replicated.histo


@pytest.mark.parametrize(
    ("make", "call"),
    [
        ("'x' * size", "w.add_text('big', value)"),
        ("numpy.ones(size // 4, 'f')", "w.add_tensor('big', value)"),
    ],
)
def test_large_value_is_refused_from_its_size_and_a_legal_one_needs_no_copy(make, call):
    # The cap leaves no room for a copy. Shared memory, where the one copy goes, does not count.
    script = f"""
        import numpy, resource
        w = SummaryWriter("run")
        w.add_histogram("h", [1])
        for size in (130 << 20, 60 << 20):
            value = {make}
            used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_DATA, (used + (30 << 20), resource.RLIM_INFINITY))
            try:
                {call}
            except ValueError as error:
                print(error)
            resource.setrlimit(resource.RLIMIT_DATA, (resource.RLIM_INFINITY,) * 2)
    """
    [refusal] = run_job(script).stdout.splitlines()
    assert '"big"' in refusal and "the limit is 128 MiB" in refusal and "at least" in refusal
    assert event_files(RUN)[0].stat().st_size >> 20 == 60


@each_front
def test_all_writers_of_a_run_go_on_in_the_file_of_a_second_suffix(cls):
    with cls(RUN, filename_suffix=".a") as first:
        first.add_scalar("a", 0, 0)
        with cls(RUN, filename_suffix=".b"), cls(RUN), cls(RUN, filename_suffix=".b") as last:
            first.add_scalar("a", 1, 1)
            last.add_scalar("a", 2, 2)
    assert [(file.suffix, len(read_events(file))) for file in event_files(RUN)] == [
        (".a", 1),
        (".b", 2),
    ]
    assert read_scalars(RUN) == {"a": points(3)}


def test_tracker_that_reads_only_newer_files_is_told_the_folder_and_gets_a_new_file():
    finished = run_job("""
        import tensorboard.summary.writer.event_file_writer as module
        earlier = SummaryWriter("run")
        class Watched(module.EventFileWriter):
            def __init__(self, logdir, *args, **kwargs):
                print(logdir)
                super().__init__(logdir, *args, **kwargs)
        module.EventFileWriter = Watched
        SummaryWriter("run").add_scalar("a", 0)
    """)
    assert finished.stdout == "run\n"
    assert [read_scalars(file) for file in event_files(RUN)] == [{}, {"a": points(1)}]


def test_writer_becomes_an_instance_of_an_original_that_is_imported_later():
    run_job("""
        import tfeventd.tensorboardx
        w = tfeventd.tensorboardx.SummaryWriter("run")
        import tensorboardX
        assert isinstance(w, tensorboardX.SummaryWriter)
        tensorboardX.FileWriter.add_summary = lambda *_: None
        w.add_scalar("held back", 1)
    """)
    assert event_files(RUN) and read_scalars(RUN) == {}


def test_touched_route_needs_neither_original_nor_protobuf():
    run_job("""
        sys.modules.update(dict.fromkeys(["torch", "tensorboard", "tensorboardX", "google"]))
        w = SummaryWriter("run")
        add_event = w.file_writer.add_event
        w.file_writer.add_event = lambda event, step, walltime: add_event(event, step - 1, walltime)
        w.add_scalar("a", 0, 1)
        w.add_text("t", "text", 1)
    """)
    assert read_scalars(RUN) == {"a": points(1)}
    assert [event.step for event in read_events(RUN)] == [0, 0]
