"""The findings about I/O name the line, the file and the count. tests/bench/files.py checks their seconds."""

import pytest
from harness import sonde
from io_faults import FAULTS
from profiles import Profile


def findings_of(fault, *fixed):
    sonde("run", "-e", "CPUTIME@1000", "-o", f"m{len(fixed)}", *fault.prepare(fault.count, *fixed))
    return [finding for finding in Profile(f"m{len(fixed)}").findings if finding["kind"] == fault.kind]


@pytest.mark.parametrize("fault", FAULTS, ids=str)
def test_a_planted_fault_is_named_until_it_is_fixed(fault):
    (finding,) = findings_of(fault)
    assert fault.says in finding["headline"] and fault.remedy in finding["remedy"]
    assert finding["file"].endswith(fault.source) and finding["line"] == fault.line()
    assert findings_of(fault, "fixed") == []
