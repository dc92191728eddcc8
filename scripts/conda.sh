# shellcheck shell=bash
# Environments from conda-forge, under build/conda. They need no root. For scripts that run from the root of the checkout.

conda_tool() { type -P "${MAMBA_EXE-}" micromamba mamba conda "${CONDA_EXE-}" | head -n 1 || true; }

# make_conda_environment NAME LIST...: makes build/conda/NAME from scripts/conda/LIST.txt, unless it is up to date.
make_conda_environment() {
  local prefix=$PWD/build/conda/$1 conda platform list wanted=()
  platform=linux-$(uname -m | sed 's/^x86_//')
  for list in "${@:2}"; do
    mapfile -t -O "${#wanted[@]}" wanted < <(sed "/^#/d; s/@PLATFORM@/$platform/" "scripts/conda/$list.txt")
  done
  # An environment holds its own path, so one that was moved is made again.
  [[ $(cat "$prefix/made-from" 2>/dev/null) == "$prefix ${wanted[*]}" ]] && return
  conda=$(conda_tool)
  if [[ -z $conda ]]; then
    echo "This takes packages from conda-forge, and needs micromamba, mamba or conda on PATH. None of them needs root." >&2
    return 1
  fi
  echo "Making the $1 environment from conda-forge" >&2
  rm -rf "$prefix"
  mkdir -p build/conda
  # CUDA's headers must not depend on this machine's driver.
  if ! CONDA_OVERRIDE_CUDA="" "$conda" create --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "${wanted[@]}" >"$prefix.log" 2>&1; then
    tail -n 20 "$prefix.log" >&2
    return 1
  fi
  echo "$prefix ${wanted[*]}" >"$prefix/made-from"
}

# use_conda_toolchain NAME LIST...: the same, with all that a build needs. Puts it on PATH, and sets toolchain_options to
# the arguments that keep CMake from this system's compilers and libraries.
use_conda_toolchain() {
  local prefix=$PWD/build/conda/$1
  make_conda_environment "$1" build "${@:2}"
  PATH=$prefix/bin:$PATH
  [[ -e $prefix/lib/libZydis.so ]] || scripts/debian-libraries "$prefix"
  # Modules and active environments set these, for libraries that need this system's glibc.
  unset CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH CMAKE_PREFIX_PATH PKG_CONFIG_PATH CFLAGS CXXFLAGS LDFLAGS
  # shellcheck disable=SC2034
  toolchain_options=(
    -G Ninja "-DCMAKE_C_COMPILER=$prefix/bin/gcc" "-DCMAKE_CXX_COMPILER=$prefix/bin/g++"
    "-DCMAKE_PREFIX_PATH=$prefix;$prefix/targets/$(uname -m)-linux"
    -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF -DCMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH=OFF)
}
