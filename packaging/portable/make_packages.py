"""make_packages.py TREE ENVIRONMENT OUTPUT: makes an installed tree portable, and packs it.

ENVIRONMENT is the conda environment that the tree was built with. scripts/package calls this.
"""

import hashlib
import platform
import sys
from pathlib import Path

from archives import write_tarball, write_wheel
from bundle import OLDEST_GLIBC, bundle_libraries, bundle_terminal_descriptions, check_needs, output_of
from licences import add_licences

LARGEST_SIZE = 40_000_000


def write_easyconfig(tarball: Path, version: str) -> Path:
    """EasyBuild's file, with the checksum that cannot be known before."""
    name = f"Sonde-{version}.eb"
    checksums = f"checksums = ['{hashlib.sha256(tarball.read_bytes()).hexdigest()}']\n"
    text = (Path(__file__).parents[1] / "easybuild" / name).read_text()
    path = tarball.with_name(name)
    path.write_text(text.replace(".tar.gz']\n", ".tar.gz']\n" + checksums))
    return path


def main() -> None:
    tree, environment, output = (Path(argument).resolve() for argument in sys.argv[1:])
    bundled = bundle_libraries(tree, environment)
    bundle_terminal_descriptions(tree, environment)
    add_licences(tree, environment, bundled)
    check_needs(tree)

    version = output_of(tree / "bin/sonde", "--version").split()[1]
    machine = platform.machine()
    output.mkdir(parents=True, exist_ok=True)
    tarball = write_tarball(tree, output, f"sonde-{version}-linux-{machine}")
    for package in (
        tarball,
        write_wheel(tree, output, version, "manylinux_{}_{}_{}".format(*OLDEST_GLIBC, machine)),
        write_easyconfig(tarball, version),
    ):
        if package.stat().st_size > LARGEST_SIZE:
            sys.exit(f"{package} is larger than {LARGEST_SIZE} bytes")
        print(package)


if __name__ == "__main__":
    main()
