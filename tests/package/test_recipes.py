"""What other packagers' tools read, and the libraries that come from Debian."""

import os
import re
from pathlib import Path

from harness import ROOT, run, sonde


def test_the_conda_recipe_has_sondes_version():
    version = sonde("--version").stdout.split()[1]
    assert f"  version: {version}\n" in (ROOT / "packaging/conda/recipe.yaml").read_text()


def test_a_mirrors_file_with_another_checksum_is_refused():
    (listing,) = (ROOT / "scripts/conda").glob(f"debian-{os.uname().machine}.txt")
    forged = Path("mirror") / re.search(r"pool/\S+", listing.read_text())[0]
    forged.parent.mkdir(parents=True)
    forged.write_text("This is no package.")
    mirror = {"DEBIAN_MIRROR": Path("mirror").resolve().as_uri()}
    result = run(ROOT / "scripts/debian-libraries", "prefix", env=mirror, status=1)
    assert "SHA-256 differs" in result.stderr and not Path("prefix").exists()
