"""What ls, show, plot, tail and a table tell people of a run, in a terminal and in a pipe."""

import math
import re
import time

import pytest
from tensorboard.compat.proto.event_pb2 import Event, SessionLog, SourceMetadata
from torch.utils.tensorboard.summary import hparams

from harness.events import FINISHED, all_records
from harness.tool import (
    framed,
    in_terminal,
    json_lines,
    length_delimited,
    scalar_event,
    tfeventctl,
    write_event_file,
)

MARKS_END = b"\xd8\x3e\x01"
PARENT = 1001
TRACEBACK = 'ValueError: bad shape\n  File "train.py", line 7, in step\n    loss = model(batch)'


def failed(cause=TRACEBACK):
    return f"tfeventd: the job died: process 1 failed\n{cause}"


def killed(cause="SIGKILL: out of memory"):
    return f"tfeventd: the job died: process 1 was killed\n{cause}"


def write_job(folder, values, end=None, ago=3600, number=0, tags=("loss",), marks=b"", more=()):
    """`values` are by step. Its last point was `ago` seconds ago, and all took a minute."""
    values = values if isinstance(values, dict) else dict(enumerate(values))
    start = time.time() - ago - 60
    metadata = SourceMetadata.FromString(MARKS_END + marks)
    events = [Event(wall_time=start, file_version="brain.Event:2", source_metadata=metadata)]
    events += [Event(wall_time=start, summary=summary) for summary in more]
    for count, (step, value) in enumerate(values.items(), 1):
        summary = {"value": [{"tag": tag, "simple_value": value} for tag in tags]}
        events.append(Event(wall_time=start + 60 * count / len(values), step=step, summary=summary))
    if end:
        mark = {"status": SessionLog.STOP, "msg": end}
        events.append(Event(wall_time=start + 61, session_log=mark))
    return write_event_file(folder, framed(*(e.SerializeToString() for e in events)), number)


def screen(columns, rows, *words, **env):
    with in_terminal(columns, rows, *words, **env) as screen_with:
        return screen_with("\0")


def without_colour(lines):
    return [re.sub(r"\x1b\[[\d;]*m", "", line) for line in lines]


def states(path):
    return {row["run"]: row["state"] for row in json_lines("ls", path, "--json")}


@pytest.fixture
def sweep(tmp_path):
    sweep = tmp_path / "sweep"
    write_job(sweep / "done", [3, 2, 1], FINISHED)
    write_job(sweep / "diverged", [3, math.inf, math.nan], FINISHED)
    write_job(sweep / "hung", [3, 2.5])
    write_job(sweep / "live", [3, 2], ago=0)
    write_job(sweep / "oom", [3, 0.5], killed())
    write_job(sweep / "raised", [math.nan, 0.25], failed())
    write_event_file(sweep / "theirs", framed(scalar_event(0, {"loss": 4})))
    return sweep


def test_ls_tells_all_ends_apart(sweep):
    found = {
        row["run"]: (row["state"], row["died"], row["cause"], row["first_nan"])
        for row in json_lines("ls", sweep, "--json")
    }
    assert found == {
        "diverged": ("finished", False, None, {"tag": "loss", "step": 1}),
        "done": ("finished", False, None, None),
        "hung": ("silent", False, None, None),
        "live": ("running", False, None, None),
        "oom": ("killed", True, "SIGKILL: out of memory", None),
        "raised": ("failed", True, TRACEBACK, {"tag": "loss", "step": 0}),
        "theirs": ("unknown", False, None, None),
    }
    assert [
        line.split(" B ")[1].strip() for line in screen(200, 9, "ls", sweep, NO_COLOR="1")[1:]
    ] == [
        "finished  loss is inf at step 1",
        "finished",
        "silent",
        "running",
        "killed    died: SIGKILL: out of memory",
        "failed    loss is nan at step 0; died: ValueError: bad shape",
        "unknown",
    ]
    narrow = without_colour(screen(80, 24, "ls", sweep))
    assert max(map(len, narrow)) <= 80
    assert "  └ loss is nan at step 0; died: ValueError: bad shape" in narrow


def test_a_nan_that_a_resumed_job_abandoned_is_not_the_runs(tmp_path):
    write_job(tmp_path, [3, 2, math.nan], failed())
    write_job(tmp_path, {1: 2, 2: 1}, FINISHED, ago=100, number=1)
    [row] = json_lines("ls", tmp_path, "--json")
    assert (row["state"], row["first_nan"]) == ("finished", None)
    assert "!" not in tfeventctl("plot", tmp_path, "--tag", "loss").stdout


@pytest.mark.parametrize(
    ("order", "runs"),
    [
        ((), "done live hung theirs diverged raised oom"),
        (("--descending",), "theirs hung live done diverged oom raised"),
    ],
)
def test_sorting_puts_runs_that_died_last(sweep, order, runs):
    words = ("export", sweep, "--what", "runs", "--format", "jsonl", "--sort", "loss", *order)
    rows = json_lines(*words)
    assert [row["run"] for row in rows] == runs.split()
    assert {row["run"]: [*row.values()][-1] for row in rows} == states(sweep)


def test_copies_keep_each_end_and_an_import_adds_none(sweep, daemon):
    write_job(sweep / "done", [9, 8], failed(), ago=9000, number=-1)
    for name, options in (("whole", ()), ("thin", ("--max-points", 2)), ("none", ("--drop", "*"))):
        copy = sweep.parent / name
        tfeventctl("compact", sweep, copy, *options)
        assert states(copy) == states(sweep)
        marks = [Event.FromString(record).session_log.msg for record in all_records(copy / "done")]
        assert [*filter(None, marks)] == [failed(), FINISHED]
    tfeventctl("import", sweep, "--run", ".")
    assert states(daemon.logdir) == states(sweep) | {"hung": "unknown", "live": "unknown"}


def test_a_run_whose_curves_are_in_sub_runs_goes_by_those(tmp_path):
    sub_run = length_delimited(PARENT, b"..")
    write_job(tmp_path / "live", [])
    write_job(tmp_path / "live/loss_val", [2, 1], ago=0, marks=sub_run)
    write_job(tmp_path / "resumed", [], killed(), ago=9000)
    write_job(tmp_path / "resumed", [1], FINISHED, number=1)
    write_job(tmp_path / "resumed/loss_val", [2, 1], FINISHED, marks=sub_run)
    write_job(tmp_path / "then failed", [], failed())
    write_job(tmp_path / "then failed/loss_val", [2, 1], FINISHED, marks=sub_run)
    write_job(tmp_path / "keras", [], FINISHED, more=hparams({"lr": 1}, {}))
    write_job(tmp_path / "keras/train", [2, 1], killed())
    rows = json_lines("export", tmp_path, "--what", "runs", "--format", "jsonl")
    assert {row["run"]: row["state"] for row in rows} == {
        "keras": "killed",
        "live": "running",
        "resumed": "finished",
        "then failed": "failed",
    }


def test_a_cause_stays_text(tmp_path):
    cause = "=1+1\x1b[2J\r\x07\u202e\n\x1b]0;title\x07\x9b"
    write_job(tmp_path / "a\x1b[1m", [1, math.nan], failed(cause), tags=["\x1b[2J"])
    assert json_lines("ls", tmp_path, "--json")[0]["cause"] == cause
    table = ("export", "--format", "table")
    for words in (["ls"], ["show"], ["plot", "--tag", "*"], table, [*table, "--what", "runs"]):
        piped = tfeventctl(*words, tmp_path).stdout.split("\n")
        for line in piped + screen(80, 24, *words, tmp_path, NO_COLOR="1"):
            assert line.isprintable(), words
    assert "".join(screen(80, 24, "ls", "--json", tmp_path)).isprintable()


def test_show_has_jobs_traceback_settings_and_extremes(tmp_path):
    run = tmp_path / "version_0"
    write_job(run, [5, 9, 0.5, 7], killed(), ago=90_000)
    write_job(run, {3: 2, 4: math.nan, 5: 1}, failed(), number=1)
    write_job(run / "1700000000.0", [], FINISHED, more=hparams({"lr": 0.001, "net": "a b"}, {}))
    shown = re.sub(
        r"\d+-\d+-\d+ \d+:\d+:\d+", "1970-01-01 00:00:00", tfeventctl("show", tmp_path).stdout
    )
    assert shown.splitlines() == [
        "version_0: failed, last step 5, 60 min ago",
        "",
        "JOB  BEGAN                TOOK  STEPS   STATE",
        "1    1970-01-01 00:00:00  61 s  0 to 3  killed  SIGKILL: out of memory",
        "2    1970-01-01 00:00:00  61 s  3 to 5  failed  ValueError: bad shape",
        "",
        *TRACEBACK.splitlines(),
        "",
        "lr=0.001  net=a b",
        "",
        "TAG   LAST  STEP  LEAST  STEP  GREATEST  STEP  NAN FROM",
        "loss  1     5     0.5    2     9         1     4",
    ]


def test_show_asks_for_one_of_several_runs(sweep):
    refusal = tfeventctl("show", sweep, check=False)
    assert (refusal.returncode, refusal.stdout) == (1, "")
    assert "there are 7 runs" in refusal.stderr
    assert tfeventctl("show", sweep, "--run", "oom").stdout.startswith("oom: killed")


def test_show_fits_one_screen_and_keeps_the_users_own_line(tmp_path):
    library = (
        '\n  File "/env/lib/python3.12/site-packages/torch/nn/module.py", line 9, in f\n    g()'
    )
    tags = [f"train/{'long_' * 20}{number}" for number in range(40)]
    settings = hparams({f"setting_{number}": number for number in range(200)}, {})
    for number in range(30):
        end = failed(TRACEBACK + library * 30)
        write_job(tmp_path, [2, 1], end, 9000 - 100 * number, number, tags, more=settings)
    lines = without_colour(screen(80, 24, "show", tmp_path))
    assert len(lines) < 24
    assert max(map(len, lines)) <= 80
    assert "    loss = model(batch)" in lines
    assert {"30", "setting_0=0"} <= {line.partition(" ")[0] for line in lines}
    whole = tfeventctl("show", tmp_path).stdout
    assert (whole.count("g()"), whole.count("long_39"), whole.count("…")) == (30, 1, 0)


def drawn(lines):
    """The rows of a plot with their labels, and its lower axis."""
    rows = [re.split(" [┤│]", line) for line in lines if re.search(" [┤│]", line)]
    [axis] = [line.partition("└")[2] for line in lines if "└" in line]
    return [(label.strip(), row) for label, row in rows], axis


@pytest.mark.parametrize(("columns", "rows"), [(80, 24), (250, 70)])
def test_plot_hides_no_spike_and_no_nan(tmp_path, columns, rows):
    values = dict.fromkeys(range(10_001), 1) | {2500: 50, 5000: math.nan, 7500: -50}
    write_job(tmp_path, values, FINISHED)
    lines = screen(columns, rows, "plot", tmp_path, "--tag", "loss", NO_COLOR="1")
    assert len(lines) < rows
    assert max(map(len, lines)) == columns
    ((top, spike), *_, (bottom, dip)), axis = drawn(lines)
    assert (top, bottom) == ("50", "-50")
    assert (len(spike.strip()), len(dip.strip()), axis.count("!")) == (1, 1, 1)
    places = [len(spike) - 1, axis.index("!"), len(dip) - 1]
    assert places == pytest.approx([len(axis) * part for part in (0.25, 0.5, 0.75)], abs=1.5)
    assert lines[-2].split()[:: len(lines[-2].split()) - 1] == ["0", "10000"]
    assert lines[-1].endswith("1  ! at 5000")


def test_plot_tells_runs_apart_with_and_without_colour(tmp_path):
    write_job(tmp_path / "high", [3, 3])
    write_job(tmp_path / "low", [1, 1])
    words = ("plot", tmp_path, "--tag", "loss")
    for lines in (screen(80, 24, *words, NO_COLOR="1"), tfeventctl(*words).stdout.splitlines()):
        (_, top), *_, (_, bottom) = drawn(lines)[0]
        assert (set(top), set(bottom)) == ({"*"}, {"+"})
        assert re.fullmatch(r"\*\* high +3 +silent +\+\+ low +1 +silent", lines[-1])
    lines = screen(80, 24, *words)
    (_, top), *_, (_, bottom) = drawn(lines)[0]
    pens = [set(re.findall(r"\x1b\[[\d;]+m", row)) for row in (top, bottom)]
    assert pens == [{pen} for pen in re.findall(r"(\x1b\[[\d;]+m)━━", lines[-1])]
    assert pens[0] != pens[1]


def test_a_logarithmic_plot_keeps_a_curve_beside_one_that_diverged(tmp_path):
    write_job(tmp_path / "a", [1e4, 1e4])
    write_job(tmp_path / "b", [0, 1, -1, 2**40])
    rows, _ = drawn(tfeventctl("plot", tmp_path, "--tag", "loss", "--log").stdout.splitlines())
    assert (rows[0][0], rows[-1][0]) == (str(2**40), "1")
    [height] = [at for at, (_, row) in enumerate(reversed(rows)) if "*" in row]
    assert height == pytest.approx(len(rows) / 3, abs=1)


def test_plot_hides_no_curve_behind_another(tmp_path):
    for run in "abc":
        write_job(tmp_path / run, [1, 1])
    rows, _ = drawn(tfeventctl("plot", tmp_path, "--tag", "loss").stdout.splitlines())
    assert set("".join(row for _, row in rows)) == {"*", "+", "o"}


def test_plot_of_many_runs_names_those_that_stand_out(tmp_path):
    for number in range(30):
        odd = {27: math.nan, 28: 99, 29: -99}.get(number, 2)
        write_job(tmp_path / f"trial-{number:02}", [3, odd, 1], FINISHED)
    lines = without_colour(screen(80, 24, "plot", tmp_path, "--tag", "loss"))
    assert len(lines) < 24
    assert {"trial-27", "trial-28", "trial-29"} <= set(" ".join(lines).split())
    assert "20 more runs" in lines[-1]


@pytest.mark.parametrize(
    "values",
    [
        {7: 1},
        {0: math.nan},
        {0: math.inf, 9: 0},
        {0: 3e38, 1: -3e38},
        {0: 1, 1: 1 + 2**-23},
        {-(2**63): 1, 2**63 - 1: 2},
        {2**63 - 2: 1, 2**63 - 1: 2},
    ],
    ids=str,
)
def test_plot_takes_any_curve_in_any_terminal(tmp_path, values):
    write_job(tmp_path, values, FINISHED)
    for columns, rows in ((1, 1), (80, 24)):
        lines = screen(columns, rows, "plot", tmp_path, "--tag", "loss", NO_COLOR="1")
        assert re.search("[⠁-⣿!]", "".join(lines[:-1]))
        assert screen(columns, rows, "tail", tmp_path)[1][-1] in "▁█!"
        assert screen(columns, rows, "show", tmp_path)[-1].startswith("loss")
    labels = [label for label, _ in drawn(lines)[0] if label]
    assert len(set(labels)) == len(labels)


def test_plot_needs_a_tag_that_is_there(sweep):
    assert tfeventctl("plot", sweep, check=False).returncode == 2
    typo = tfeventctl("plot", sweep, "--tag", "los", check=False)
    assert (typo.returncode, typo.stdout) == (1, "")
    assert 'no tag matches --tag "los"' in typo.stderr


def test_plot_follows_new_points_runs_and_ends(tmp_path):
    with in_terminal(80, 24, "plot", tmp_path, "--tag", "*", "-f", NO_COLOR="1") as screen_with:
        screen_with("yet")
        file = write_job(tmp_path / "a", [2, 1], ago=0)
        assert drawn(screen_with("running"))[0][0][0] == "2"
        with file.open("ab") as out:
            out.write(framed(scalar_event(2, {"loss": 40}, time.time())))
        assert drawn(screen_with("a  40"))[0][0][0] == "40"
        write_job(tmp_path / "b", [3, 4], killed(), tags=["loss", *"mnopq"])
        lines = screen_with("killed")
        assert len(lines) < 24
        assert lines[-1].startswith("… and 4 more tags")


def test_tails_curve_covers_the_whole_run(tmp_path):
    write_job(tmp_path, dict.fromkeys(range(4096), 1) | {300: 9, 1030: math.nan})
    assert screen(200, 24, "tail", tmp_path)[1].split()[-1] == "▁▁█▁▁▁▁▁!" + "▁" * 23
    assert screen(50, 24, "tail", tmp_path)[1].split()[-1] == "▁█▁▁!" + "▁" * 11


def test_tail_follows_something_of_every_run_that_fits(tmp_path):
    for run in range(7):
        write_job(tmp_path / f"old{run}", [2, 1], tags=[f"tag{number}" for number in range(30)])
    with in_terminal(80, 24, "tail", "--follow", tmp_path) as screen_with:
        lines = screen_with("189 more rows")
        assert [line.split()[0] for line in lines[1:-1]] == sorted(
            [f"old{run}" for run in range(7)] * 3
        )
        for run in range(21):
            write_job(tmp_path / f"young{run}", [2, 1], ago=0)
        lines = screen_with("all of 7 runs")
        assert [line[:5] for line in lines[1:-1]] == ["young"] * 21


def test_a_table_is_aligned_and_rounded_from_its_first_row_to_its_last(tmp_path):
    write_event_file(tmp_path / "a", framed(*(scalar_event(i, {"x": 0.1}) for i in range(9000))))
    write_event_file(tmp_path / "准确准确", framed(scalar_event(1, {"longer": 1 / 3})))
    lines = tfeventctl(
        "export", tmp_path, "--format", "table", env={"TZ": "UTC"}
    ).stdout.splitlines()
    assert [len(lines), *lines[:2], lines[-1]] == [
        9002,
        "run       tag     step  wall_time            value",
        "a         x       0     2023-11-14 22:13:20  0.1",
        "准确准确  longer  1     2023-11-14 22:13:21  0.333333",
    ]
    assert tfeventctl("export", tmp_path, "--format", "table", "--what", "runs").stdout == (
        "run       x    longer    state\n"
        "a         0.1  -         unknown\n"
        "准确准确  -    0.333333  unknown\n"
    )
