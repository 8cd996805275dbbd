"""Runs clang-tidy in parallel on the source files among FILE.

A file that passed is not checked again until it, a header that it includes, its flags, the config
or clang-tidy changes. Headers are checked through the files that include them.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# What the files that are checked together share: a target, and flags.
Key = tuple[str | Path, tuple[str, ...]]


@cache
def resolved(folder: str, name: str) -> Path:
    return Path(folder, name).resolve()


@cache
def digest(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest() if path.is_file() else b""


def compile_command(entry: dict[str, str]) -> list[str]:
    """Without its output."""
    command = shlex.split(entry["command"])
    output = command.index("-o")
    return command[:output] + command[output + 2 :]


def inputs_of(entry: dict[str, str]) -> list[Path]:
    """The source, all that it includes, and each place where clang-tidy looks for a config."""
    folder = entry["directory"]
    rule = subprocess.check_output([*compile_command(entry), "-M"], cwd=folder, text=True)
    included = [name.replace("\\ ", " ") for name in re.findall(r"(?:\\ |[^\s\\])+", rule)[1:]]
    configs = [f"{parent}/.clang-tidy" for parent in Path(entry["file"]).parents]
    return [resolved(folder, name) for name in included + configs]


def fingerprint(entry: dict[str, str], inputs: list[Path], version: bytes) -> str:
    """Of all that the verdict depends on; the same for a clone in another folder."""
    flags = " ".join(compile_command(entry)).replace(str(ROOT), "").encode()
    return hashlib.sha256(b"".join([version, flags, *map(digest, inputs)])).hexdigest()


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True)


def changed_since(commit: str, build: Path) -> set[Path] | None:
    """The files that differ from that commit's, or None if its verdicts say nothing."""
    try:
        names = git("diff", "-z", "--name-only", "--no-renames", commit, "--")
    except subprocess.CalledProcessError:
        print(f"This clone lacks {commit}, so every file is checked", flush=True)
        return None
    if git("diff", "-G^clang-tidy==", commit, "--", "scripts/packages"):
        return None
    names += git("ls-files", "-z", "--others", "--exclude-standard")
    paths = [Path(name) for name in names.split("\0") if name]
    generated = {build / path.with_suffix(".pb.h") for path in paths if path.suffix == ".proto"}
    return {ROOT / path for path in paths} | generated


def tidy(*arguments: str | Path) -> subprocess.CompletedProcess[str]:
    # The flags are GCC's, and warnings are the compiler's business.
    command = ["clang-tidy", "--quiet", "--extra-arg=-w", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def passes_alone(source: Path, build: Path) -> bool:
    result = tidy("-p", build, source)
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def pass_together(sources: list[Path], flags: tuple[str, ...], build: Path) -> bool:
    """Parses their headers once. They are pasted, since some checks look only at the main file."""
    # At this directive, readability-duplicate-include forgets what it has seen.
    text = "\n#undef NEXT_FILE\n".join(source.read_text() for source in sources)
    with tempfile.NamedTemporaryFile("w", suffix=sources[0].suffix, dir=build) as joined:
        print(text, file=joined, flush=True)
        folders = dict.fromkeys(f"-iquote{source.parent}" for source in sources)
        return tidy(joined.name, "--", *flags, *folders).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--since", metavar="COMMIT", help="one at which every file passed")
    parser.add_argument("--together", action="store_true", help="try a target's files as one")
    parser.add_argument("build", type=Path, help="a tree that compiles each file by itself")
    parser.add_argument("passed", type=Path, help="the folder with the record of what passed")
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    options = parser.parse_args()
    build = options.build.resolve()
    options.passed.mkdir(parents=True, exist_ok=True)
    database = json.loads((build / "compile_commands.json").read_text())
    entries = {Path(entry["file"]).resolve(): entry for entry in database}
    sources = [file.resolve() for file in options.files if file.suffix != ".h"]
    if unknown := [str(source) for source in sources if source not in entries]:
        sys.exit(f"Not compiled in {build}, so they cannot be checked: {' '.join(unknown)}")
    version = subprocess.check_output(["clang-tidy", "--version"])
    changed = changed_since(options.since, build) if options.since else None

    def missing_mark(source: Path) -> Path | None:
        """The file that will record its pass, or None if it needs no check."""
        inputs = inputs_of(entries[source])
        if changed is not None and changed.isdisjoint(inputs):
            return None
        mark: Path = options.passed / fingerprint(entries[source], inputs, version)
        passed_together = options.together and mark.with_suffix(".together").exists()
        return None if mark.exists() or passed_together else mark

    def check(key: Key, marks: dict[Path, Path]) -> bool:
        if len(marks) > 1 and pass_together(list(marks), key[1], build):
            for mark in marks.values():
                mark.with_suffix(".together").touch()
            return True
        passed = [mark for source, mark in marks.items() if passes_alone(source, build)]
        for mark in passed:
            mark.touch()
        return len(passed) == len(marks)

    groups: dict[Key, dict[Path, Path]] = defaultdict(dict)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for source, mark in zip(sources, pool.map(missing_mark, sources), strict=True):
            if mark:
                target = entries[source]["command"].partition(" -o ")[2].partition(".dir/")[0]
                flags = tuple(compile_command(entries[source])[1:-2])
                groups[target if options.together else source, flags][source] = mark
        print(f"{sum(map(len, groups.values()))} of {len(sources)} files need a check", flush=True)
        verdicts = list(pool.map(check, groups, groups.values()))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
