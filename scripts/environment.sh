# What the scripts share. Source it.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tfeventd
venv=$cache/venv
# See cmake/Toolchain.cmake. It is no cache, since what was built with it needs its libraries.
toolchain=${XDG_DATA_HOME:-$HOME/.local/share}/tfeventd/toolchain
export PATH=$venv/bin:$toolchain/bin:$PATH:$cache/unpacked/usr/bin
export CCACHE_DIR=${CCACHE_DIR:-$cache/ccache}
# Lets clones in different folders share compiled objects.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    echo "This step needs root, and there is no sudo here: $*" >&2
    exit 1
  fi
}

# listed KIND: prints the packages of scripts/packages/KIND-LEVEL.txt, for each of the array levels.
levels=()
listed() {
  local level list
  for level in "${levels[@]}"; do
    list=$root/scripts/packages/$1-$level.txt
    [[ ! -f $list ]] || sed -E '/^(#|$)/d' "$list"
  done
}

# conda_install FOLDER PACKAGE...: makes an environment, or adds to it, unless it has them all.
conda_install() {
  local conda verb=install record=$1/conda-meta/tfeventd.txt
  if [[ -f $record ]] && ! printf '%s\n' "${@:2}" | grep -qvxFf "$record"; then return; fi
  if ! conda=$(type -P micromamba || type -P mamba || type -P conda || printenv CONDA_EXE); then
    echo "These come from conda-forge, so put micromamba, mamba or conda in PATH: ${*:2}" >&2
    exit 1
  fi
  echo "Installing into $1: ${*:2}" >&2
  [[ -d $1/conda-meta ]] || verb=create
  "$conda" "$verb" --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" >/dev/null
  printf '%s\n' "${@:2}" >>"$record"
}

# wheel_python VERSION: installs one of these from conda-forge, and prints its program.
# shellcheck disable=SC2034
wheel_pythons=(3.10 3.11 3.12 3.13 3.14 3.14t 3.15)
wheel_python() {
  local package=python=$1
  [[ $1 != *t ]] || package=python-freethreading=${1%t}
  conda_install "$cache/python-$1" "$package" pip
  echo "$cache/python-$1/bin/python"
}

# build PRESET [TARGET...]
build() {
  local preset=$1 options=()
  shift
  if [[ $preset =~ ^(release|lint|demo)$ ]]; then
    options=(-DTFEVENTD_PYTHON=ON "-DPython_EXECUTABLE=$venv/bin/python")
  fi
  cmake -S "$root" --preset "$preset" --log-level=WARNING "${options[@]}"
  cmake --build "$root/build/$preset" --parallel "$(nproc)" --target "${@:-all}"
}

# Runs a built preset's GoogleTest programs. A skipped test counts as a failure.
run_ctest() {
  ctest --test-dir "$root/build/$1" --output-on-failure --no-tests=error --parallel "$(nproc)"
  if grep -aF '[  SKIPPED ]' "$root/build/$1/Testing/Temporary/LastTest.log"; then
    return 1
  fi
}

# Sorts the given files, or else all of the project's, into the arrays cpp, python and shell. Paths
# become relative to the root, which becomes the working directory.
sort_sources() {
  local files=() file
  if (($#)); then
    realpath -e -- "$@" >/dev/null
    mapfile -d '' files < <(realpath -z --relative-to="$root" -- "$@")
  fi
  cd "$root" || return
  if (($# == 0)); then
    mapfile -d '' files < <(git ls-files -z --cached --others --exclude-standard)
    wait $!
  fi
  cpp=() python=() shell=()
  for file in "${files[@]}"; do
    [[ -f $file ]] || continue
    case $file in
      *.c | *.cc | *.h) cpp+=("$file") ;;
      *.py | *.pyi) python+=("$file") ;;
      *.sh) shell+=("$file") ;;
      *) if head -n 1 "$file" | grep -qaE '^#!.*\b(ba)?sh$'; then shell+=("$file"); fi ;;
    esac
  done
}
