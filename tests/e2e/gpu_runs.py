"""Runs the GPU programs of tests/workloads/gpu under Sonde, and reads the GPU view."""

import itertools
import os
from pathlib import Path

import pytest
from harness import BUILD, WORKLOADS, sonde, workload
from profiles import Profile

DOUBLE = BUILD / "tests" / "workloads" / "bin" / "libcuda.so.1"
_numbers = itertools.count()


class GpuRun(Profile):
    """`facts` are what the program has printed of itself."""

    def __init__(self, *command, **options):
        super().__init__(f"measurements-{next(_numbers)}")
        self.result = sonde("run", "-o", self.path, *command, **options)
        pairs = (line.split() for line in self.result.stdout.splitlines())
        self.facts = {pair[0]: float(pair[1]) for pair in pairs if len(pair) == 2 and pair[0].isidentifier()}

    def table(self, name, /, *columns, **wanted):
        """The rows of a table of the GPU view that have these values; with `columns`, as sorted tuples."""
        rows = [row for row in self.report("gpu")[name] if all(row[k] == v for k, v in wanted.items())]
        return (
            sorted((tuple(row[column] for column in columns) for row in rows), key=str) if columns else rows
        )

    def amount(self, metric):
        return self.metrics[metric]["total"] if metric in self.metrics else 0

    @property
    def losses(self):
        return [warning for warning in self.warnings if " GPU " in warning]

    @property
    def gpu_findings(self):
        return {
            finding["kind"]: finding
            for finding in reversed(self.findings)
            if finding["kind"].startswith("gpu")
        }


def opencl_environment():
    """PoCL alone, whatever other platforms there are, with its compiled kernels kept between tests."""
    pocl = Path("/etc/OpenCL/vendors/pocl.icd")
    if not pocl.exists():
        pytest.skip("PoCL is not installed")
    return {"OCL_ICD_VENDORS": str(pocl), "POCL_CACHE_DIR": str(BUILD / "tests" / "pocl-cache")}


def run_opencl(case, *arguments, options=(), env=None, **more):
    command = ("-e", "gpu=opencl", *options, workload("opencl_cases"), case, *arguments)
    return GpuRun(*command, env={**opencl_environment(), **(env or {})}, **more)


def double_environment(quirks=""):
    workload(DOUBLE.name)
    search_path = ":".join(filter(None, [str(DOUBLE.parent), os.environ.get("LD_LIBRARY_PATH")]))
    return {"SONDE_CUPTI_LIBRARY": str(DOUBLE), "LD_LIBRARY_PATH": search_path, "CUDA_DOUBLE": quirks}


def run_cuda(
    case, *arguments, event="gpu=cuda", options=(), quirks="", program="cuda_cases", env=None, **more
):
    command = ("-e", event, *options, workload(program), case, *arguments)
    return GpuRun(*command, env={**double_environment(quirks), **(env or {})}, **more)


def line_with(file, text):
    lines = (WORKLOADS / "gpu" / file).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)
