"""make_packages.py TREE OUTPUT ENVIRONMENT...: makes an installed tree portable, and packs it.

The tree was built with these conda environments, of which the first has its libraries.
scripts/package calls this.
"""

import hashlib
import re
import sys
from pathlib import Path

from archives import write_tarball, write_wheel
from bundle import OLDEST_GLIBC, bundle_libraries, bundle_terminal_descriptions, check_needs, machine_of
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
    tree, output, *environments = (Path(argument).resolve() for argument in sys.argv[1:])
    bundled = bundle_libraries(tree, environments[0])
    bundle_terminal_descriptions(tree, environments[0])
    add_licences(tree, environments, bundled)
    check_needs(tree)

    (version,) = re.findall(r"Version: (\S+)", (tree / "lib/pkgconfig/sonde.pc").read_text())
    machine = machine_of(tree / "bin/sonde")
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
