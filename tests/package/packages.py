"""What scripts/package-check has prepared. The harness's BUILD is the unpacked tarball."""

from harness import ROOT, run

DIST = ROOT / "build" / "dist"
CONDA = ROOT / "build" / "conda"
OLD_GLIBC = ROOT / "scripts" / "old-glibc"


def package(pattern):
    (path,) = DIST.glob(pattern)
    return path


def on_old_glibc(*command, **options):
    return run(OLD_GLIBC, *command, **options)
