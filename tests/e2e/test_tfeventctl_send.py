"""send's JSON documents, encodings and wall times, against a running daemon."""

import json
import math

import pytest

from harness.build import program, run
from harness.events import read_scalars
from harness.tool import exported, running, tfeventctl
from harness.waiting import wait_until

TRAINER_STATE = {
    "unit": "step",
    "step": 20,
    "stateful_callbacks": {"TrainerControl": {"args": {"should_log": False}, "attributes": {}}},
    "log_history": [
        {"step": 10, "loss": 0.5, "grad_norm": math.inf},
        {"step": 20, "loss": 0.25, "grad_norm": -math.inf},
    ],
    "global_step": 20,
    "best_metric": math.nan,
    "trial_params": [],
}


@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_document_gives_its_rows_in_any_order_and_layout(daemon, indent, sort_keys):
    document = json.dumps(TRAINER_STATE, indent=indent, sort_keys=sort_keys)
    result = tfeventctl("send", "--run", "a", stdin=document)
    assert "only the document's list of rows is logged" in result.stderr
    assert read_scalars(daemon.logdir / "a") == {
        "loss": [(10, 0.5), (20, 0.25)],
        "grad_norm": [(10, math.inf), (20, -math.inf)],
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text",
    [
        '{"step": 1, "é": 0.5}\n',
        '[\n{"step": 1, "é": 0.5}\n',
        '{"log": [\n{"step": 1, "é": 0.5}\n',
        "step,é\n1,0.5\n",
    ],
)
def test_a_row_on_a_pipe_shows_up_at_once_in_any_encoding(daemon, text, encoding):
    with running("send", "--run", "live") as send:
        half_a_character = "😀".encode(encoding)[:3]
        send.stdin.buffer.write(f"\ufeff{text}".encode(encoding) + half_a_character)
        send.stdin.flush()
        wait_until(lambda: read_scalars(daemon.logdir / "live") == {"é": [(1, 0.5)]}, "a point")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_a_bad_character_costs_only_its_line(daemon, tmp_path, encoding):
    table = "step,value,tag\n1,1,a\n2,2,a\ud83d\n3,3,a\n"
    (tmp_path / "input").write_bytes(table.encode(encoding, "surrogatepass"))
    result = tfeventctl("send", "--run", "a", tmp_path / "input", check=False)
    assert result.returncode == 1
    assert "line 3: " in result.stderr
    assert "save the file as UTF-8" in result.stderr
    assert read_scalars(daemon.logdir / "a") == {"a": [(1, 1), (3, 3)]}


def test_a_document_may_be_larger_than_the_memory(daemon, tmp_path):
    rows, memory = 80_000, 64 << 20
    with (tmp_path / "input").open("w") as out:
        out.write('{"step": 0, "log": [\n')
        out.writelines(f'{{"step": {i}, "a": 1, "note": "{"x" * 1000}"}},\n' for i in range(rows))
        out.write('{"step": 0}]}\n')
    assert (tmp_path / "input").stat().st_size > memory
    limits = ("prlimit", f"--data={memory}", "--cpu=20")
    run(*limits, program("tfeventctl"), "send", "--run", "a", tmp_path / "input")
    assert len(exported(daemon.logdir / "a")) == rows


@pytest.mark.parametrize(("digits", "unit"), [(3, "milli"), (6, "micro"), (9, "nano")])
@pytest.mark.parametrize(
    "form",
    [
        "step,wall_time,a\n1,{},1\n2,1700000000.5,2\n",
        '{{"step": 1, "wall_time": {}, "a": 1}}\n{{"step": 2, "wall_time": 1700000000.5, "a": 2}}',
    ],
)
def test_a_wall_time_in_a_smaller_unit_is_not_stored(daemon, form, digits, unit):
    text = form.format(1_700_000_000 * 10**digits)
    result = tfeventctl("send", "--run", "a", stdin=text, check=False)
    assert result.returncode == 1
    assert f"looks like {unit}seconds, so divide it by 1e{digits}" in result.stderr
    assert exported(daemon.logdir / "a") == [(".", "a", 2, 1_700_000_000.5, 2)]
