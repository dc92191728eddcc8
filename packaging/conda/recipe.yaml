# Builds the checkout that holds this file:
#   rattler-build build --recipe packaging/conda --channel conda-forge --output-dir /tmp/sonde-conda
package:
  name: sonde
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not (linux and (x86_64 or aarch64))
  script: build.sh
  dynamic_linking:
    # The other programs are static, and the libraries that enter the measured program get their paths from build.sh.
    binary_relocation: ["libexec/sonde/sonde-{events,prof,struct,viewer}"]

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.20
    - curl
    - ninja
    - patchelf
    - pkg-config
  host:
    - cuda-crt-dev_${{ target_platform }} 12.9.*
    - cuda-cudart-dev 12.9.*
    - cuda-cupti-dev 12.9.*
    - cuda-nvtx-dev 12.9.*
    - elfutils
    - fmt
    - libboost-headers
    - libcapstone
    - liblzma-devel
    - libunwind
    - ncurses
    - nlohmann_json
    - opencl-headers
    - papi
    - pugixml
    - zlib
    - zstd
  run:
    - ${{ pin_compatible('libcapstone', upper_bound='x') }}
    - ${{ pin_compatible('papi', upper_bound='x.x') }}
  # Only CUDA's headers are used: the program brings its own libraries.
  ignore_run_exports:
    from_package: [cuda-cudart-dev, cuda-cupti-dev, cuda-nvtx-dev]

tests:
  - script:
      - sonde --version | grep 'Built with.*PAPI, CUDA, OpenCL, libpfm4, distributed builder'
      - sonde events --all | grep PAPI_TOT_CYC
      - sonde profile --unwinder verify dd if=/dev/zero of=/dev/null bs=1 count=2000000 | grep 'libunwind verified'

about:
  summary: A sampling profiler for parallel programs
  license: BSD-3-Clause AND MIT AND LGPL-2.0-or-later AND LGPL-2.1-or-later
  license_file:
    - LICENSE
    - debian/share/doc/libiberty-dev/copyright
    - debian/share/doc/libzydis-dev/copyright
