"""What a run with no option records of I/O: exact counts by file, and no harm."""

from pathlib import Path

import pytest
from harness import SONDE, error_of, hpcdb, mpirun, need, run, sonde, workload
from measuring import process_files
from profiles import Profile


def io_of(*cases, options=()):
    assert sonde("run", "-o", "m", *options, workload("awkward_io"), *cases).stderr == ""
    return Profile("m").report("io")


def by_name(view, *keys):
    """The values of these keys for each file, by its path from the working directory."""
    here = f"{Path.cwd()}/"
    return {file["path"].removeprefix(here): [file[key] for key in keys] for file in view["files"]}


@pytest.mark.parametrize("options", [[], ["-e", "IO"]], ids=["default", "-e IO"])
def test_files_sizes_and_lines(options):
    view = io_of("two_lines", "buffers", options=options)
    assert by_name(view, "writes", "written_bytes", "opens", "syncs") == {
        "two.dat": [5003, 350_000, 1, 1],
        "buffered.txt": [3, 2500, 1, 0],
        "wide.txt": [1, 5, 1, 0],
    }
    sizes = [row for row in view["sizes"] if row["path"].endswith("two.dat")]
    assert {row["max_bytes"]: row["calls"] for row in sizes} == {64: 5000, 256 << 10: 3}
    assert view["io"]["written_bytes"] == 352_505
    assert sum(site["written_bytes"] for site in view["sites"]) >= 350_000
    assert "two.dat" in Profile("m").text("--view", "io")
    sonde("prof", "m", "-o", "db")
    hpcdb("check", "db")


@pytest.mark.parametrize(
    ("case", "interface", "calls"), [("two_lines", "POSIX", 5003), ("buffers", "stdio", 4)]
)
def test_the_lines_that_write(case, interface, calls):
    writes = [row for row in io_of(case)["lines"] if row["operation"] == "write"]
    assert {(row["interface"], Path(row["file"]).name) for row in writes} == {(interface, "awkward.c")}
    assert sum(row["calls"] for row in writes) == calls


@pytest.mark.parametrize("options", [[], ["-e", "IO"]], ids=["default", "-e IO"])
def test_the_buffers_that_exit_writes_are_counted_and_left_to_it(options):
    printed = sonde("run", "-o", "m", *options, workload("awkward_io"), "leaves_streams_open").stdout
    assert printed == "first second"
    files = by_name(Profile("m").report("io"), "writes", "written_bytes")
    expected = {"open.txt": [3, 2504], "wide.txt": [1, 5], "empty.txt": [0, 0]}
    assert {name: files[name] for name in expected} == expected and files["<standard output>"] == [2, 12]
    assert all(Path(name).stat().st_size == size for name, (_, size) in expected.items())


def test_a_buffer_that_is_never_written_is_not_counted():
    assert by_name(io_of("drops_its_buffers"), "writes", "written_bytes") == {"dropped.txt": [0, 0]}


def test_a_descriptor_is_named_for_what_it_is_now():
    assert by_name(io_of("reuses_a_descriptor"), "written_bytes", "opens") == {
        "first.dat": [1, 1],
        "below/second.dat": [300, 1],
        "<no such file>": [0, 1],
    }


def test_children_neither_rename_nor_repeat_their_parents_files():
    files = by_name(io_of("vforks", "forks"), "written_bytes")
    assert (files["parent.dat"], files["forked.dat"]) == ([20], [21])


def test_handlers_tiny_stacks_and_cancelled_threads():
    cases = "writes_in_a_handler", "writes_on_a_tiny_stack", "cancels_a_reader"
    view = io_of(*cases, options=["-e", "CPUTIME@200"])
    files = by_name(view, "written_bytes", "read_bytes")
    on_tiny_stack = [
        row for row in view["lines"] if (row["path"], row["operation"]) == ("/dev/zero", "write")
    ]
    assert [row["function"] for row in on_tiny_stack] == [None]
    assert (files["/dev/null"], files["/dev/zero"], files["<pipe>"]) == ([200_000, 0], [100_000, 0], [7, 7])
    # A handler that interrupts the counting itself goes uncounted.
    assert files["alarms.dat"][0] <= Path("alarms.dat").stat().st_size


def test_many_files_are_grouped_and_a_busy_one_is_still_named():
    files = by_name(io_of("many_files"), "opens", "written_bytes")
    series = next(values for name, values in files.items() if name.endswith("/many/step*.h5"))
    assert series == [1500, 1500] and files["many/late.log"][1] > 9000 and len(files) < 60
    assert [sum(column) for column in zip(*files.values())] == [3001, 13_000]
    assert process_files()[0].stat().st_size < 200_000


def test_standard_output_is_named_for_its_file():
    run("sh", "-c", '"$0" run -o m sh -c "echo to a pipe; exec >out.txt; echo hello"', SONDE)
    files = by_name(Profile("m").report("io"), "written_bytes")
    assert (files["<standard output>"], files["out.txt"]) == ([10], [6])


def test_another_preloaded_tool_gets_its_calls():
    Path("tool.c").write_text("""#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdio.h>
        static long calls;
        long write(int file, const void* data, unsigned long size) {
          ++calls;
          return ((typeof(&write))dlsym(RTLD_NEXT, "write"))(file, data, size);
        }
        __attribute__((destructor)) static void tell(void) { printf("%ld", calls); }""")
    run(need("cc"), "-shared", "-fPIC", "-o", "tool.so", "tool.c", "-ldl")
    command = workload("awkward_io"), "two_lines"
    assert (
        sonde("run", "-o", "m", *command, env={"LD_PRELOAD": str(Path("tool.so").resolve())}).stdout == "5003"
    )
    assert by_name(Profile("m").report("io"), "writes")["two.dat"] == [5003]


def test_mpi_io_is_counted_beneath_its_calls():
    Path("app.c").write_text("""#include <mpi.h>
        int main(void) {
          static char block[100];
          int rank;
          MPI_File file;
          MPI_Init(0, 0);
          MPI_Comm_rank(MPI_COMM_WORLD, &rank);
          MPI_File_open(MPI_COMM_WORLD, "shared.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
          for (int i = 0; i < 2000; ++i)
            MPI_File_write_at(file, (2 * i + rank) * 100, block, 100, MPI_CHAR, MPI_STATUS_IGNORE);
          MPI_File_close(&file);
          return MPI_Finalize();
        }""")
    run(need("mpicc.openmpi", "mpicc"), "-g", "-o", "app", "app.c")
    run(*mpirun(2), SONDE, "run", "-o", "m", "./app")
    view = Profile("m").report("io")
    assert by_name(view, "written_bytes", "ranks")["shared.dat"] == [400_000, [0, 1]]
    (line,) = (
        row for row in view["lines"] if row["path"].endswith("shared.dat") and row["operation"] == "write"
    )
    assert (line["interface"], line["line"], line["calls"]) == ("MPI-IO", 10, 4000)


def test_it_can_be_turned_off():
    assert "libsonde-files" not in sonde("run", "-o", "m", "--no-io", "cat", "/proc/self/maps").stdout
    assert "--no-io" in error_of("report", "m", "--view", "io")
    assert "contradict" in error_of("run", "--no-io", "-e", "IO", "true")
