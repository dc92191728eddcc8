"""What the signal handler may call, and what the runtime shows to the program."""

import re

from harness import BUILD, need, run

RUNTIME = BUILD / "lib" / "sonde" / "libsonde.so"

# Each of these changes what a program's call does, so adding one is a decision.
INTERPOSED = """
    __libc_start_main _exit _Exit quick_exit pthread_create thrd_create dlclose unshare setns fopen64
    sigsuspend ppoll __ppoll_chk pselect epoll_pwait epoll_pwait2 syscall
    sched_yield raise
    setuid seteuid setreuid setresuid setgid setegid setregid setresgid setgroups initgroups
    sigaction signal __sysv_signal sysv_signal bsd_signal sigset sigprocmask pthread_sigmask sigaltstack
    execve execveat execv execvp execvpe execl execle execlp fexecve posix_spawn posix_spawnp
    ompt_start_tool GOMP_parallel GOMP_parallel_reductions GOMP_parallel_sections GOMP_parallel_loop_static
    GOMP_parallel_loop_dynamic GOMP_parallel_loop_guided GOMP_parallel_loop_runtime
    GOMP_parallel_loop_nonmonotonic_dynamic GOMP_parallel_loop_nonmonotonic_guided
    GOMP_parallel_loop_nonmonotonic_runtime GOMP_parallel_loop_maybe_nonmonotonic_runtime
"""


def symbols(*arguments):
    lines = run(need("nm"), "--portability", *arguments).stdout.splitlines()
    entries = [line.split() for line in lines if not line.endswith(":")]
    return {name.split("@")[0] for name, kind, *_ in entries if kind != "A"}  # A: the name of a version


def test_the_handler_and_the_helper_call_nothing_outside_themselves():
    listed = (BUILD / "hpcrun-like" / "runtime" / "handler_objects.txt").read_text()
    objects = listed.split(";")
    assert len(objects) > 15
    outside = symbols("--undefined-only", *objects) - symbols("--defined-only", *objects)
    assert outside <= {"_GLOBAL_OFFSET_TABLE_"}


def test_the_runtime_exports_only_what_it_means_to():
    exported = symbols("--dynamic", "--defined-only", RUNTIME)
    own = {
        name for name in exported if name.startswith(("sonde_api_", "sonde_runtime_", "hpctoolkit_sampling_"))
    }
    assert exported - own == set(INTERPOSED.split())


def test_libraries_in_the_program_bind_at_once_and_bring_only_libc():
    libraries = list(RUNTIME.parent.glob("libsonde*.so"))
    assert RUNTIME in libraries
    for library in libraries:
        dynamic = run(need("readelf"), "--dynamic", library).stdout
        assert "NOW" in dynamic, library
        for needed in re.findall(r"NEEDED.*\[(.*)\]", dynamic):
            assert re.match(r"lib(c|m|dl|pthread|rt|sonde)\.so|ld-linux", needed), (library, needed)
        assert not any(name.startswith("_ZNSt") for name in symbols("--dynamic", "--defined-only", library))


def test_no_thread_local_variable_is_allocated_on_first_use():
    """By object file: the GPU plug-ins also hold libstdc++'s record of exceptions, used only by a throw."""
    objects = [
        path for part in ("runtime", "plugins") for path in (BUILD / "hpcrun-like" / part).rglob("*.o")
    ]
    assert len(objects) > 30
    assert "__tls_get_addr" not in symbols("--undefined-only", *objects)
    assert "__tls_get_addr" not in symbols("--dynamic", "--undefined-only", RUNTIME)
