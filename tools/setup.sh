#!/usr/bin/env bash
# Installs what a make target lacks, and does nothing when it is all there.
#   setup.sh native          compiler, CMake, ninja and libraries: Debian's packages, or conda-forge's without root
#   setup.sh python SET...   tools/requirements-SET.txt, into build/venv
#   setup.sh gpu-plugin      JAX's CUDA plugin, into build/venv, if there is a GPU and no plugin for it
#   setup.sh nsys            Nsight Systems for the benchmarks, into build/nsight
#   setup.sh debian NAME...  Debian's packages
#   setup.sh program NAME... programs from conda-forge, into build/tools
set -euo pipefail
cd "$(dirname "$0")/.."

debian_packages=(g++ cmake ninja-build libboost-dev libcli11-dev libfmt-dev libgmock-dev libgtest-dev libsqlite3-dev
  libtomlplusplus-dev libxxhash-dev libzstd-dev nlohmann-json3-dev zlib1g-dev time)
conda_packages=(gxx=13 cmake ninja libboost-headers cli11 fmt gmock gtest libsqlite tomlplusplus xxhash zstd zstd-static
  nlohmann_json zlib python=3.12)
headers=(span CLI/CLI.hpp boost/math/distributions/students_t.hpp fmt/core.h gmock/gmock.h nlohmann/json.hpp sqlite3.h
  toml++/toml.h xxhash.h zlib.h zstd.h)

native_is_complete() {
  command -v cmake >/dev/null && command -v ninja >/dev/null || return 1
  for header in "${headers[@]}"; do
    printf '#if !__has_include(<%s>)\n#error missing\n#endif\n' "$header"
  done | "${CXX:-c++}" -std=c++20 -Ibuild/conda/include -x c++ -E - >/dev/null 2>&1
}

apt_install() {
  command -v apt-get >/dev/null || return 1
  local as_root=()
  if [ "$(id -u)" != 0 ]; then
    sudo -n true 2>/dev/null || return 1
    as_root=(sudo -n)
  fi
  echo "Installing with apt-get: $*" >&2
  "${as_root[@]}" apt-get update -qq >&2 &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

conda_install() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
  echo "Installing from conda-forge into build/conda" >&2
  "$conda" create -y -q -p "$PWD/build/conda" --override-channels -c conda-forge "${conda_packages[@]}" >&2
}

setup_native() {
  export PATH="$PWD/build/conda/bin:$PATH"
  native_is_complete && return
  apt_install "${debian_packages[@]}" && native_is_complete && return
  conda_install && hash -r && native_is_complete && return
  echo "warpgauge needs a C++20 compiler, CMake, ninja and some libraries. Install them with" >&2
  echo "  sudo apt-get install ${debian_packages[*]}" >&2
  echo "or, without root, put micromamba or conda on the PATH and run make again." >&2
  exit 2
}

setup_python() {
  if [ ! -x build/venv/bin/pip ]; then
    python3 -m venv build/venv 2>/dev/null || { apt_install python3 python3-venv && python3 -m venv build/venv; } || {
      echo "warpgauge needs Python 3 with its venv module here (Debian: python3-venv)." >&2
      exit 2
    }
  fi
  for set in "$@"; do
    local wanted="tools/requirements-$set.txt" installed="build/venv/installed-$set.txt"
    cmp -s "$wanted" "$installed" && continue
    echo "Installing $wanted into build/venv" >&2
    local options=(-q --disable-pip-version-check --no-compile)
    [ "$set" = headers ] && options+=(--no-deps)
    build/venv/bin/python -m pip install "${options[@]}" -r "$wanted" >&2
    cp "$wanted" "$installed"
  done
}

# A peer of the benchmarks. conda-forge's Nsight Compute carries it; without conda it is left out.
setup_nsys() {
  local conda
  if command -v nsys >/dev/null || [ -d build/nsight ]; then return; fi
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return 0
  echo "Installing nsight-compute (1.4 GB) from conda-forge into build/nsight" >&2
  "$conda" create -y -q -p "$PWD/build/nsight" --override-channels -c conda-forge nsight-compute >&2
}

setup_debian() {
  [ "$(dpkg-query -W -f '${Status}\n' "$@" 2>/dev/null | grep -c 'ok installed$')" = $# ] && return
  apt_install "$@" && return
  echo "This needs more packages. Install them with: sudo apt-get install $*" >&2
  exit 2
}

setup_program() {
  local name missing=() conda
  for name in "$@"; do PATH="$PWD/build/tools/bin:$PATH" command -v "$name" >/dev/null || missing+=("$name"); done
  [ ${#missing[@]} = 0 ] && return
  conda=$(command -v micromamba || command -v mamba || command -v conda) &&
    "$conda" create -y -q -p "$PWD/build/tools" --override-channels -c conda-forge "${missing[@]}" >&2 && return
  echo "This needs ${missing[*]} on the PATH, or micromamba or conda to install it." >&2
  exit 2
}

# On a machine with a GPU, `run` takes it and needs its plugin; doctor names the one that suits the driver.
setup_gpu_plugin() {
  local report
  report=$(build/warpgauge doctor)
  grep -q '^GPU  *ok' <<<"$report" && grep -q '^GPU plugin  *missing' <<<"$report" || return 0
  local package
  package=$(grep -o 'jax\[cuda[0-9]*\]' <<<"$report")
  echo "Installing $package into build/venv" >&2
  build/venv/bin/python -m pip install -q --disable-pip-version-check -c tools/requirements-test.txt "$package" >&2
}

case "${1:-}" in
  gpu-plugin) setup_gpu_plugin ;;
  nsys) setup_nsys ;;
  native) setup_native ;;
  python) setup_python "${@:2}" ;;
  debian) setup_debian "${@:2}" ;;
  program) setup_program "${@:2}" ;;
  *) echo "usage: tools/setup.sh native | gpu-plugin | nsys | python SET... | debian NAME... | program NAME..." >&2; exit 2 ;;
esac
