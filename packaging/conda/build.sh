#!/usr/bin/env bash
set -euo pipefail

scripts/debian-libraries debian
read -ra conda_options <<<"$CMAKE_ARGS"
cmake -S . -B build -G Ninja "${conda_options[@]}" -DSONDE_TESTS=OFF -DSONDE_FAST_BUILD=ON -DSONDE_PORTABLE=ON \
  "-DCMAKE_PREFIX_PATH=$PREFIX;$PREFIX/targets/$(uname -m | sed s/aarch64/sbsa/)-linux" \
  "-DZYDIS_INCLUDE_DIR=$PWD/debian/include" "-DZYDIS_LIBRARY=$PWD/debian/lib/libZydis.so" \
  "-DIBERTY_INCLUDE_DIR=$PWD/debian/include/libiberty" "-DIBERTY_LIBRARY=$PWD/debian/lib/libiberty.a" \
  "-DCMAKE_INSTALL_RPATH=$PREFIX/lib/sonde/tools"
cmake --build build --parallel "$CPU_COUNT"
cmake --install build

# Out of the way of a package of Zydis, should conda-forge get one.
mkdir -p "$PREFIX/lib/sonde/tools"
cp -P debian/lib/libZydis.so.* "$PREFIX/lib/sonde/tools"
# These load the environment's libunwind and PAPI.
for library in "$PREFIX"/lib/sonde/*.so; do patchelf --set-rpath "\$ORIGIN:\$ORIGIN/.." "$library"; done
