"""PyTorch's own torchrun, gloo and DataLoader, with the double for a GPU."""

import pytest
from gpu_runs import double_environment, line_with
from harness import BUILD, SONDE, WORKLOADS, run, workload
from profiles import Profile

PYTHON = BUILD / "torch" / "bin" / "python"
TORCHRUN = [
    PYTHON.with_name("torchrun"),
    "--nproc_per_node=2",
    "--rdzv_backend=c10d",
    "--rdzv_endpoint=127.0.0.1:0",
    "--no_python",
]
MEASURE = [SONDE, "run", "-o", "m", "-e", "gpu=cuda"]


@pytest.mark.parametrize(
    "launch", [TORCHRUN + MEASURE, MEASURE + TORCHRUN], ids=["sonde-inside", "sonde-outside"]
)
def test_each_worker_is_a_rank_with_its_loader_and_its_kernels(launch):
    workload("libcuda.so.1")
    if not PYTHON.exists():
        pytest.skip("PyTorch is not installed; scripts/test does that")
    environment = {**double_environment(), "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    run(
        *launch,
        PYTHON,
        WORKLOADS / "gpu" / "train.py",
        workload("libextension.so"),
        env=environment,
        timeout=300,
    )
    profile = Profile("m")
    assert (profile.run["ranks"], profile.run["runs_found"]) == (2, 1)
    for rank in 0, 1:
        children = [
            process["id"] for process in profile.processes if process["rank"] == rank and process["is_child"]
        ]
        assert (
            profile.inclusive("Slow.__getitem__", process=",".join(map(str, children)), metric="CPUTIME") > 0
        )
        assert profile.inclusive("train", "forward", "multiply", rank=rank, metric="GKER:COUNT") == 8
    launches = {row["line"]: row["launches"] for row in profile.report("gpu")["kernels"]}
    assert launches[line_with("train.py", "# launches")] == 16
