"""The Python frames of an MPI call are remembered, and must still come out exactly."""

from pathlib import Path

from harness import need, run, sonde
from profiles import Profile
from pythons import for_each_python

SCRIPT = """
import ctypes
send = ctypes.CDLL("./libsend.so").send_one
def leaf(): send()
def first(): leaf()
def second(): leaf()
def lines():
    send()
    for _ in range(2): send()
def generator():
    while True: yield send()
class Made:
    def __init__(self): send()
def through_c(): list(map(lambda _: leaf(), range(5)))
made = generator()
for step in range(200):
    first(), second(), second(), lines(), next(made), Made(), through_c()
for name in "one", "two":
    exec(compile(f"def {name}(): send()\\nfor _ in range(50): {name}()\\ndel {name}", "<text>", "exec"))
"""


@for_each_python
def test_calls_from_the_same_native_stack_keep_their_python_frames(python):
    Path("stub.c").write_text("int MPI_Send(void) { return 0; }\n")
    Path("send.c").write_text("int MPI_Send(void);\nvoid send_one(void) { MPI_Send(); }\n")
    run(need("cc"), "-shared", "-fPIC", "stub.c", "-o", "libstub.so")
    run("cc", "-shared", "-fPIC", "send.c", "./libstub.so", "-o", "libsend.so")
    Path("script.py").write_text(SCRIPT)
    sonde("run", "-e", "MPI", "-o", "m", python.path, "script.py")
    profile = Profile("m")
    expected = {
        "first": 200,
        "second": 400,
        "lines": 600,
        "generator": 200,
        "through_c": 1000,
        "one": 50,
        "two": 50,
    }
    assert {name: profile.inclusive(name, metric="MPI Calls") for name in expected} == expected
    sites = profile.report("mpi")["sites"]
    assert sorted((site["line"], site["calls"]) for site in sites if site["function"] == "lines") == [
        (8, 200),
        (9, 400),
    ]
    assert profile.total(metric="MPI Calls") == 2700
