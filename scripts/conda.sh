# shellcheck shell=bash
# Environments from conda-forge, under build/conda. They need no root. For scripts that run from the root of the checkout.

conda_tool() { type -P "${MAMBA_EXE-}" micromamba mamba conda "${CONDA_EXE-}" | head -n 1 || true; }

# make_conda_environment NAME LIST...: makes build/conda/NAME from scripts/conda/LIST.txt, unless it is up to date.
# CONDA_SUBDIR names another platform than this one.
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

# Modules and active environments set these, for libraries that need this system's glibc.
forget_system_paths() {
  unset CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH CMAKE_PREFIX_PATH PKG_CONFIG_PATH CFLAGS CXXFLAGS LDFLAGS
}

# use_conda_toolchain NAME LIST...: the same, with all that a build needs. Puts it on PATH, and sets toolchain_options to
# the arguments that keep CMake from this system's compilers and libraries.
use_conda_toolchain() {
  local prefix=$PWD/build/conda/$1
  make_conda_environment "$1" build "${@:2}"
  PATH=$prefix/bin:$PATH
  [[ -e $prefix/lib/libZydis.so ]] || scripts/debian-libraries "$prefix"
  forget_system_paths
  # shellcheck disable=SC2034
  toolchain_options=(
    -G Ninja "-DCMAKE_C_COMPILER=$prefix/bin/gcc" "-DCMAKE_CXX_COMPILER=$prefix/bin/g++"
    "-DCMAKE_PREFIX_PATH=$prefix;$prefix/targets/$(uname -m | sed s/aarch64/sbsa/)-linux"
    -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF -DCMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH=OFF)
}

# The same for a build for AArch64 on x86-64. Its libraries are in build/conda/cross-libraries.
use_cross_toolchain() {
  local tools=$PWD/build/conda/cross-tools prefix=$PWD/build/conda/cross-libraries
  local debian=$prefix/lib/aarch64-linux-gnu compiler=$tools/bin/aarch64-conda-linux-gnu
  make_conda_environment cross-tools cross-tools package
  CONDA_SUBDIR=linux-aarch64 CONDA_OVERRIDE_GLIBC=2.28 make_conda_environment cross-libraries cross-libraries
  PATH=$tools/bin:$PATH
  if [[ ! -e $prefix/include/papi.h ]]; then
    scripts/debian-libraries "$prefix" aarch64
    scripts/debian-libraries "$prefix" cross
    find "$prefix/lib" -xtype l -delete # so that the static libraries are found
    cp "$prefix"/include/aarch64-linux-gnu/libunwind* "$prefix/include"
    for name in libdw libelf; do
      sed "s|/usr/lib/aarch64-linux-gnu|/usr/lib|; s|=/usr|=$prefix|" "$debian/pkgconfig/$name.pc" >"$prefix/lib/pkgconfig/$name.pc"
    done
    cp -R "$tools"/include/{CL,papi*.h} "$prefix/include"
  fi
  forget_system_paths
  export PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig
  # PAPI and CUPTI are loaded at run time, so those for this machine serve to show CMake that their headers are whole.
  # shellcheck disable=SC2034
  toolchain_options=(
    -G Ninja -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
    "-DCMAKE_C_COMPILER=$compiler-gcc" "-DCMAKE_CXX_COMPILER=$compiler-g++"
    "-DCMAKE_CROSSCOMPILING_EMULATOR=$PWD/scripts/cross-sonde" "-DCMAKE_BUILD_RPATH=$prefix/lib"
    "-DCMAKE_PREFIX_PATH=$prefix;$tools/targets/x86_64-linux" "-Dpugixml_DIR=$debian/cmake/pugixml"
    "-DCMAKE_MAKE_PROGRAM=$tools/bin/ninja" "-DPKG_CONFIG_EXECUTABLE=$tools/bin/pkg-config"
    "-DSONDE_PAPI_LIBRARY=$tools/lib/libpapi.so"
    -DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF -DCMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH=OFF)
}
