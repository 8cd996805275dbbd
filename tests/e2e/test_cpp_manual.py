"""The examples of docs/cpp.md, built against the installed package and run."""

import re

from PIL import Image

from harness.build import ROOT, run
from harness.events import read_scalars
from harness.install import build_project

PAGE = (ROOT / "docs/cpp.md").read_text()
BLOCKS = re.findall(r"```cpp\n(.*?)```", PAGE, re.DOTALL)

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(manual LANGUAGES CXX)
find_package(tfeventd REQUIRED)
foreach(name first rest)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE tfeventd::client)
endforeach()
"""

PREAMBLE = """
#include <tfeventd/reader.h>
#include <tfeventd/writer.h>
#include <fstream>
#include <iostream>
using namespace tfeventd;
int main() {
auto w = Writer::for_run("manual");
int64_t step = 7;
"""


def test_every_example_compiles_and_runs(prefix, daemon, tmp_path):
    source = tmp_path / "manual"
    source.mkdir()
    (source / "CMakeLists.txt").write_text(PROJECT)
    (source / "first.cc").write_text(BLOCKS[0])
    fragments = "".join(f"{{\n{block}}}\n" for block in BLOCKS[1:])
    (source / "rest.cc").write_text(f"{PREAMBLE}{fragments}w.close();\n}}\n")
    programs = build_project(source, prefix, tmp_path / "built")
    Image.new("RGB", (2, 2)).save(tmp_path / "plot.png")

    run(programs / "first", cwd=tmp_path)
    assert len(read_scalars(tmp_path / "runs/exp1")["loss"]) == 100
    printed = run(programs / "rest", cwd=tmp_path)
    assert printed.stdout.startswith("7 0.25\n0.25 0.71\n")
    assert re.fullmatch(r'tag "x": expected pixels of shape \[H, W\], .* \[2\]\n', printed.stderr)
    assert read_scalars(daemon.logdir / "manual")["raw"] == [(7, 1)]


def test_every_logging_call_has_an_example():
    header = (ROOT / "client/cpp/include/tfeventd/writer.h").read_text()
    calls = set(re.findall(r"^  (?:void|bool) (\w+)\([^)]", header, re.MULTILINE)) - {"warn_once"}
    assert len(calls) > 15
    assert {call for call in calls if f"w.{call}(" not in "".join(BLOCKS)} == set()
