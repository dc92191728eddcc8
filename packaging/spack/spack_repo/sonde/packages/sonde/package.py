"""Builds the checkout that holds this file: `spack repo add packaging/spack/spack_repo/sonde`."""

from pathlib import Path

from spack.package import conflicts, depends_on, license, requires, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Sonde(CMakePackage):  # type: ignore[misc]
    """A sampling profiler for parallel programs, with HPCToolkit-compatible databases."""

    git = Path(__file__).resolve().parents[6].as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("papi", default=True, description="PAPI's presets and components")
    variant("mpi", default=True, description="The distributed database builder")
    variant("cuda", default=False, description="GPU activity through CUPTI")
    variant("opencl", default=False, description="OpenCL activity")

    requires("platform=linux")
    requires("target=x86_64:", "target=aarch64:", policy="any_of")
    conflicts("%gcc@:11")
    conflicts("%clang@:13")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.20:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("boost@1.74:")
    depends_on("capstone@4:")
    depends_on("elfutils")
    depends_on("fmt")
    depends_on("libpfm4")
    depends_on("libunwind")
    depends_on("ncurses")
    depends_on("nlohmann-json")
    depends_on("pugixml")
    depends_on("xz")
    depends_on("zlib-api")
    depends_on("zstd")
    depends_on("libiberty+pic")
    depends_on("zydis@4:")
    depends_on("papi", when="+papi")
    depends_on("mpi", when="+mpi")
    depends_on("cuda", when="+cuda")
    depends_on("opencl-c-headers", when="+opencl")

    def cmake_args(self) -> list[str]:
        switches = [
            self.define_from_variant(f"SONDE_{name.upper()}", name)
            for name in ("papi", "mpi", "cuda", "opencl")
        ]
        return [self.define("SONDE_TESTS", False), self.define("SONDE_FAST_BUILD", True), *switches]
