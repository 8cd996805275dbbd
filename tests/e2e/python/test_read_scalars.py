"""tfeventd.read()."""

import pickle
from pathlib import Path

import pandas
import pytest
import torch.utils.tensorboard

import tfeventd
from harness.build import program, run
from harness.events import event_files


def test_dataframe_has_the_scalars_of_all_runs_whoever_wrote_them():
    with torch.utils.tensorboard.SummaryWriter("logs/é") as writer:
        writer.add_scalar("a", 0.5, 1, 10.0)
        writer.add_scalar("b", 0.1, 2, 11.0, new_style=True, double_precision=True)
        writer.add_text("t", "no scalar")
        writer.add_scalars("m", {"c": 3}, 4, 12.0)
    Path("logs/é/loop").symlink_to("..")
    frame = pandas.DataFrame(tfeventd.read(Path("logs")))
    assert list(frame.columns) == ["run", "tag", "step", "wall_time", "value"]
    assert frame.values.tolist() == [
        ["é", "a", 1, 10.0, 0.5],
        ["é", "b", 2, 11.0, 0.1],
        ["é/m_c", "m", 4, 12.0, 3.0],
    ]
    assert tfeventd.read(event_files(Path("logs/é/m_c"))[0])["run"] == ["."]


def test_abandoned_steps_are_left_out(daemon):
    for purge_step, steps in ((None, range(5)), (2, [2])):
        with tfeventd.SummaryWriter("run", purge_step=purge_step) as writer:
            for step in steps:
                writer.add_scalar("a", purge_step is not None, step)
    table = tfeventd.read("run")
    assert (table["step"], table["value"]) == ([0, 1, 2], [0, 0, 1])


@pytest.mark.parametrize("cls", [tfeventd.SummaryWriter, torch.utils.tensorboard.SummaryWriter])
def test_a_resumed_job_replaces_steps_without_a_purge_but_its_own_repeats_stay(daemon, cls):
    for job, steps in enumerate((range(50), range(30, 60))):
        with cls("run") as writer:
            for step in steps:
                writer.add_scalar("loss", job, step)
            for batch in (0, 1, 1, 0) if job else ():
                writer.add_scalar("batch", 1, batch)
    assert tfeventd.read("run", tags="loss")["value"] == [0] * 30 + [1] * 30
    assert tfeventd.read("run", tags=["b*"])["step"] == [0, 1, 1, 0]


def test_a_long_result_acts_like_lists(daemon):
    steps = list(range(100_001))
    for name in ("a", "b"):
        with tfeventd.SummaryWriter(f"logs/{name}") as writer:
            for step in steps:
                writer.add_scalar("loss", step, step)
    table = tfeventd.read("logs", runs="a")
    assert table["step"] == steps == table["value"]
    assert [-1] + table["step"][:2] + table["step"] == [-1, 0, 1, *steps]
    assert pickle.loads(pickle.dumps(table)) == table
    frame = pandas.DataFrame(table)
    assert (frame.step.dtype, frame.value.sum(), set(frame.run)) == ("int64", sum(steps), {"a"})
    with pytest.warns(tfeventd.TfeventdWarning, match='no run matches "c"'):
        assert tfeventd.read("logs", runs=["c"])["step"] == []
    with pytest.raises(TypeError, match="tags must be a pattern"):
        tfeventd.read("logs", tags=[1])


def test_wrong_path_is_named():
    with pytest.raises(FileNotFoundError, match="absent"):
        tfeventd.read("absent")
    with pytest.raises(ValueError, match="cannot take the URL 's3://bucket/runs': it must begin"):
        tfeventd.read_runs("s3://key:secret@bucket/runs")
    with pytest.warns(tfeventd.TfeventdWarning, match="no event file"):
        assert pandas.DataFrame(tfeventd.read(".")).empty


def test_links_neither_rename_a_run_nor_hide_the_others(daemon):
    for folder in ("logs/run1", "elsewhere"):
        with tfeventd.SummaryWriter(folder) as writer:
            writer.add_scalar("a", 1)
    Path("logs/latest").symlink_to("run1")
    Path("logs/linked").symlink_to("../elsewhere")
    Path("logs/broken").mkdir()
    Path("logs/broken/events.out.tfevents.1").symlink_to("absent")
    with pytest.warns(tfeventd.TfeventdWarning, match="'broken' is left out"):
        assert tfeventd.read("logs")["run"] == ["run1", "linked"]


def test_only_a_new_job_replaces_steps_also_after_an_import(daemon):
    for job, steps in enumerate((range(50), [*range(20), 3])):
        with tfeventd.SummaryWriter("run") as writer:
            for step in steps:
                writer.add_scalar("loss", job, step)
    run(program("tfeventctl"), "import", "run", "--directory", "copy")
    for folder in ("run", "copy"):
        assert len(event_files(Path(folder))) == 1
        assert tfeventd.read(folder)["step"] == [*range(20), 3]


def test_a_placeholder_for_a_metric_is_not_its_minimum(daemon):
    with tfeventd.SummaryWriter("run") as writer:
        writer.add_hparams({"lr": 1}, {"loss": 0})
        writer.add_scalar("loss", 2, 0)
    assert tfeventd.read_runs("run", min_max=True)["loss (min)"] == [2]
