"""The Debian packages' contents. tests/vm/run installs them under a booted systemd."""

import re

import pytest

from harness.build import BUILD, ROOT, program, run


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    """Each package's folder, unpacked with its control files, by name."""
    folder = tmp_path_factory.mktemp("packages")
    run(ROOT / "scripts/package", folder, env={"TFEVENTD_BUILD_DIR": str(BUILD)})
    unpacked = {}
    for package in list(folder.iterdir()):
        name = run("dpkg-deb", "--field", package, "Package").stdout.strip()
        unpacked[name] = folder / name
        run("dpkg-deb", "--raw-extract", package, folder / name)
    assert set(unpacked) == {"tfeventd", "libtfeventd-dev"}
    return unpacked


def field(package, name):
    return re.search(rf"(?m)^{name}: (.*)", (package / "DEBIAN/control").read_text())[1]


@pytest.mark.system
def test_the_service_package_is_whole(packages):
    root = packages["tfeventd"]
    for path in (
        "etc/tfeventd/tfeventd.toml",
        "usr/lib/systemd/system/tfeventd.socket",
        "usr/lib/systemd/system/tfeventd-tensorboard.service",
        "usr/lib/systemd/user/tfeventd.service",
        "usr/lib/sysusers.d/tfeventd.conf",
        "usr/share/bash-completion/completions/tfeventctl",
        "usr/share/doc/tfeventd/docs/admin.md",
        "usr/share/man/man1/tfeventctl.1.gz",
        "usr/share/zsh/vendor-completions/_tfeventd",
    ):
        assert (root / path).is_file()
    assert {path.name for path in root.iterdir()} == {"DEBIAN", "etc", "usr"}
    assert '="/usr/bin/tfeventd"' in (root / "usr/lib/systemd/system/tfeventd.service").read_text()
    assert "libprotobuf" in field(root, "Depends")
    assert str(root) in run("ldd", root / "usr/bin/tfeventctl").stdout


@pytest.mark.system
def test_the_headers_package_needs_the_same_version(packages):
    root = packages["libtfeventd-dev"]
    assert field(root, "Depends") == f"tfeventd (= {field(packages['tfeventd'], 'Version')})"
    names = {path.name for path in root.rglob("*")}
    assert {"writer.h", "libtfeventd.so", "tfeventd.pc", "tfeventdConfig.cmake"} <= names


def complete(*words):
    """What bash offers for the last word."""
    script = """source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _tfeventd "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    completions = ROOT / "packaging/completions/tfeventd.bash"
    return run("bash", "-c", script, completions, program(words[0]), *words[1:]).stdout.split()


@pytest.mark.system
def test_bash_completes_commands_flags_and_choices():
    assert complete("tfeventctl", "ex") == ["export"]
    assert complete("tfeventctl", "compact", "--m") == ["--max-points"]
    assert complete("tfeventctl", "export", "--format", "") == ["csv", "jsonl", "table"]
    assert complete("tfeventctl", "export", "--what", "r") == ["runs"]
    assert complete("tfeventctl", "verify", "") == []
    assert complete("tfeventd", "--c") == ["--check-config", "--config"]


@pytest.mark.parametrize("name", ["tfeventd", "tfeventctl"])
@pytest.mark.system
def test_the_man_page_and_zsh_know_every_command_and_flag(name):
    commands = complete(name, "")
    words = {*commands, *complete(name, "--")}
    for command in commands:
        words.update(complete(name, command, "--"))
    assert "--socket" in words

    page = run("man", "--warnings", "-l", ROOT / f"packaging/man/{name}.1", env={"MANWIDTH": "500"})
    assert page.stderr == ""
    zsh = ROOT / "packaging/completions/_tfeventd"
    run("zsh", "-n", zsh)
    for text in (page.stdout, zsh.read_text()):
        assert words <= set(re.findall(r"[a-z-]+", text))
