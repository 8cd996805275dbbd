"""tfeventd.read()."""

from pathlib import Path

import pandas
import pytest
import torch.utils.tensorboard

import tfeventd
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


def test_wrong_path_is_named():
    with pytest.raises(FileNotFoundError, match="absent"):
        tfeventd.read("absent")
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
