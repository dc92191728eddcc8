"""Lets pip build Sonde from a checkout or a git URL (PEP 517). The wheel is that of scripts/package."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from archives import metadata


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip isolates a build through PYTHONPATH, which would break conda's own Python.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    if subprocess.run(["scripts/package"], env=environment, check=False).returncode != 0:
        sys.exit("scripts/package has failed, for the reason above")
    (wheel,) = Path("build/dist").glob("*.whl")
    if not wheel.parent.samefile(wheel_directory):
        shutil.copy(wheel, wheel_directory)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """The last commit."""
    (version,) = re.findall(r"project\(Sonde VERSION (\S+)", Path("CMakeLists.txt").read_text())
    archive = Path(sdist_directory) / f"sonde-{version}.tar.gz"
    description = f"--add-virtual-file=sonde-{version}/PKG-INFO:{metadata(version)}"
    subprocess.run(
        ["git", "archive", f"--prefix=sonde-{version}/", description, f"--output={archive}", "HEAD"],
        check=True,
    )
    return archive.name
