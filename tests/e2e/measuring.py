"""Running the cases of tests/workloads/harm under `sonde run`."""

from pathlib import Path

import pytest
from harness import SONDE, run, sonde, workload
from profiles import Profile

BURN = 0.1  # CPU seconds in each call of `burn`
OLD_GLIBC = "--env=SONDE_NO_DL_FIND_OBJECT=1"

# Both clocks, both paces of writing and both ways of finding modules.
SETUPS = {
    "cpu": ["-e", "CPUTIME"],
    "wall": ["-e", "REALTIME@500"],
    "cpu-old-glibc": ["-e", "CPUTIME", OLD_GLIBC, "--writer=thread"],
    "wall-old-glibc": ["-e", "REALTIME@500", OLD_GLIBC, "--writer=thread"],
}

in_every_setup = pytest.mark.parametrize("setup", SETUPS)


def measure_command(*words, wrapper=(), **options):
    """`sonde run` with these words, which must not complain. The profile has the output as `printed`."""
    result = run(*wrapper, SONDE, "run", "-o", "m", *words, **options)
    assert result.stderr == ""
    profile = Profile("m")
    profile.printed = result.stdout
    return profile


def measure(case, *options, setup=None, **more):
    return measure_command(*SETUPS.get(setup, []), *options, workload("harm"), case, **more)


def assert_burnt(seconds, calls=1, setup="cpu"):
    """Each end of a call can fall a period and a tick from a sample. Wall time has no bound above."""
    tolerance = 0.02 * calls
    assert seconds >= BURN * calls - tolerance
    assert setup.startswith("wall") or seconds <= BURN * calls + tolerance


def process_files(directory="m"):
    return sorted(Path(directory).glob("rank-*/*.sonde"))


def need_event(name):
    """Skips the test if this machine cannot count the event."""
    result = sonde("run", "--check", "-e", name, "true", status=None)
    if result.returncode != 0:
        assert "cannot measure" in result.stderr
        pytest.skip(result.stderr.strip())


def as_if_long(full_rate_samples):
    """What goes before a program, so that its rate first falls after that many samples."""
    change = f"full_rate_samples=4000/full_rate_samples={full_rate_samples}"
    return ["bash", "-c", f'export SONDE_SETTINGS=${{SONDE_SETTINGS/{change}}}; exec "$@"', "bash"]


def seconds_per_sample(profile):
    metric = profile.metrics["CPUTIME (sec)"]
    return metric["total"] / metric["samples"]
