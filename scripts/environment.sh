# What the scripts share. Source it.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/tfeventd
venv=$cache/venv
export PATH=$venv/bin:$PATH:$cache/unpacked/usr/bin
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

# build PRESET [TARGET...]
build() {
  local preset=$1 options=()
  shift
  if [[ $preset == release ]]; then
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
      *.cc | *.h) cpp+=("$file") ;;
      *.py | *.pyi) python+=("$file") ;;
      *.sh) shell+=("$file") ;;
      *) if head -n 1 "$file" | grep -qaE '^#!.*\b(ba)?sh$'; then shell+=("$file"); fi ;;
    esac
  done
}
