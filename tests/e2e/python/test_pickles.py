"""A pickled writer is stored data."""

import copy
import io
import pickle
from pathlib import Path

import pytest
from jobs import points

import tfeventd.tensorboardx
from harness.events import read_scalars
from tfeventd import SummaryWriter

RUN = Path("run")
PICKLES = Path(__file__).parent / "pickles"
each_front = pytest.mark.parametrize("cls", [SummaryWriter, tfeventd.tensorboardx.SummaryWriter])
pytestmark = pytest.mark.usefixtures("daemon")


def released(name):
    stored = (PICKLES / f"{name}.txt").read_bytes()
    return pickle.loads(stored.replace(b"/FOLDER", bytes(Path.cwd())))


@each_front
def test_open_or_closed_writer_can_be_pickled(cls):
    with cls(RUN) as writer:
        copies = [pickle.loads(pickle.dumps(writer)), copy.deepcopy(writer)]
    for step, other in enumerate([*copies, pickle.loads(pickle.dumps(writer))]):
        other.add_scalar("a", step, step)
        other.close()
    assert read_scalars(RUN) == {"a": points(3)}


@each_front
def test_pickle_names_only_the_public_class(cls):
    named = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            named.add(f"{module}.{name}")
            return super().find_class(module, name)

    with cls("run", purge_step=1, timeout=5) as writer:
        writer.add_scalars("m", {"c": 1})
        Noting(io.BytesIO(pickle.dumps(writer))).load()
    public = "tfeventd" if cls is SummaryWriter else "tfeventd.tensorboardx"
    assert named == {f"{public}.SummaryWriter", "builtins.dict"}


@each_front
def test_subclass_may_keep_its_state_in_its_own_way(cls, monkeypatch):
    class Own(cls):
        def __setstate__(self, state):
            vars(self).update(state)

    folder = RUN.absolute()
    with Own(RUN) as writer, copy.deepcopy(writer) as other:
        monkeypatch.chdir("/")
        other.add_scalar("a", 0, 0)
    assert read_scalars(folder) == {"a": points(1)}


@pytest.mark.parametrize("front", ["torch", "tensorboardx"])
@pytest.mark.parametrize("release", ["323b298", "1efba53"])
def test_writer_that_a_release_pickled_goes_on(release, front, monkeypatch):
    folder = RUN.absolute()
    with released(f"{release}-{front}") as writer:
        monkeypatch.chdir("/")
        writer.add_scalar("a", 0, 0)
        writer.add_scalars("m", {"c": 0}, 0)
    assert read_scalars(folder) == {"a": points(1)}
    assert [file.suffix for file in folder.rglob("*tfevents*")] == [".mine", ".mine"]


def test_column_that_a_release_pickled_opens():
    assert released("1efba53-column") == [1.5, 2.5]
