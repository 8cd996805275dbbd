"""Where the source tree and the built programs are."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = (ROOT / os.environ.get("TFEVENTD_BUILD_DIR", "build/release")).resolve()


def program(name: str) -> Path:
    """A program of the build tree."""
    path = BUILD / "bin" / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is not built: run scripts/test, or set TFEVENTD_BUILD_DIR")
    return path


def run(
    *command: object,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    stdin: str = "",
    check: bool = True,
    timeout: float = 600,
) -> subprocess.CompletedProcess[str]:
    """Runs a command with `env` added to the environment. A failure shows all that it printed."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        input=stdin,
        capture_output=True,
        text=True,
        errors="backslashreplace",
        timeout=timeout,
    )
    if check and result.returncode != 0:
        raise AssertionError(
            f"{' '.join(words)} exited with {result.returncode}\n{result.stdout}{result.stderr}"
        )
    return result


def extra_python(name: str) -> str:
    """One with the packages of scripts/packages/pip-NAME.txt, which it installs."""
    return run(ROOT / "scripts/extra-python", name).stdout.strip()
