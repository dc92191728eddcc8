"""The made-up runs that the tests of the views share."""

import random

from made_up import Place, Thread, make_database

VIEWS = [
    "summary",
    "top-down",
    "bottom-up",
    "flat",
    "source",
    "ranks",
    "flame",
    "timeline",
    "findings",
    "processes",
]
SOURCE = """\
static inline double flux(double left, double right) {
  return (right - left) * rate;
}

void relax(struct grid* grid) {
  for (int row = 1; row < grid->rows; ++row) {
    for (int column = 1; column < grid->columns; ++column) {
\t  grid->next[row][column] += flux(grid->now[row - 1][column], grid->now[row][column]);
    }
  }
}

void refine(struct cell* cell) {
  split(cell);
  if (is_steep(cell)) refine(cell->child);
}

int main(void) {
  read_input(&grid);
  for (int step = 0; step < steps; ++step) {
    relax(&grid);
    refine(grid.root);
    MPI_Allreduce(&change, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
}
"""
LONG_NAME = (
    "void mesh::Reader<std::vector<double, std::allocator<double> >, 3>::read_input<true>(mesh::Grid&) const"
)
PLACES = {
    "flux": Place(line=1),
    "relax": Place(line=5),
    "refine": Place(line=13),
    "main": Place(line=18),
    LONG_NAME: Place("/opt/libmesh.so", "/home/ada/mesh.hpp", 70),
    "poll_queue": Place("/usr/lib/libmpi.so.40", "", 0),
}

STEP = "main > loop 20"
FLUX = f"{STEP} > :21 > relax > loop 6 > loop 7 > :8 > inline flux > :2"
UPDATE = f"{STEP} > :21 > relax > loop 6 > loop 7 > :8"
REFINE = f"{STEP} > :22 > refine > :14"
REFINE_AGAIN = f"{STEP} > :22 > refine > :15 > refine > :14"
WAIT = f"{STEP} > :23 > MPI_Allreduce > poll_queue"
READ = f"main > :19 > {LONG_NAME} > :72"


def solver(directory="solver", slower=1.0, **changes):
    """Four ranks of 10 s on two nodes. Rank 2 refines for 2 s longer, and the others wait for it."""
    threads = []
    for rank in range(4):
        extra = 2.0 if rank == 2 else 0.0
        seconds = {READ: 0.5, FLUX: 4.0 * slower, UPDATE: 2.0, REFINE: 0.75, REFINE_AGAIN: 0.5 + extra}
        seconds[WAIT] = 2.25 - extra
        trace, now = [(0.0, READ)], 0.5
        for _ in range(2):
            for path in [FLUX, UPDATE, REFINE, REFINE_AGAIN, WAIT]:
                trace.append((now, path))
                now += seconds[path] / 2
        costs = {path: (time, time * (6e9 if path == FLUX else 1.5e9)) for path, time in seconds.items()}
        threads.append(Thread(costs, rank, trace=[*trace, (now, None)]))
    sources = {"/home/ada/solver.c": SOURCE}
    metrics = ("CPUTIME (sec)", "instructions")
    return make_database(directory, threads, places=PLACES, sources=sources, metrics=metrics, **changes)


HOSTILE_NAMES = [
    "\x1b]0;owned\x07\x1b[31mred",
    "=cmd|' /C calc'!A0",
    "@SUM(1,2)",
    "</title><script>window.owned=1</script>]]>",
    'quote"and;semicolon\nnewline',
    "stray\udcff\x9bbytes\u202e\uffff",
    "wide\u6f22\u5b57",
]


def hostile(directory="hostile"):
    """Every text in it tries to be something more than text."""
    costs = {f"main > {name} > loop 1 > :1": 1.0 for name in HOSTILE_NAMES}
    trace = [*((float(index), path) for index, path in enumerate(costs)), (len(costs), None)]
    file = "/home/\x1b[2Jada/=solver.c"
    return make_database(
        directory,
        [Thread(costs, rank, trace=trace) for rank in range(2)],
        title=HOSTILE_NAMES[0] + HOSTILE_NAMES[3],
        metrics=("CPUTIME (sec)", "=\x1b[5mblink"),
        places={name: Place("/opt/\x1b[7m+lib", file) for name in HOSTILE_NAMES},
        sources={file: "-\x1b[31m<b>source\n"},
        processes={0: {"host": "\x1b[1mhost"}},
        tables={"notes": [{"process": 0, "text": "\x1b[4mnote"}]},
    )


def random_threads(seed):
    """Few functions and deep paths, so that there is much recursion, direct and not."""
    chance = random.Random(seed)

    def path():
        steps = []
        for _ in range(chance.randint(1, 7)):
            steps.append(chance.choice(["", "", "inline "] if steps else [""]) + chance.choice("abcde"))
            steps += [f"loop {chance.randint(1, 3) + 10 * level}" for level in range(chance.randint(0, 2))]
            steps.append(f":{chance.randint(1, 4)}")
        return " > ".join(steps[: len(steps) - (chance.random() < 0.2)])

    return [
        Thread({path(): chance.random() for _ in range(40)}, rank, number)
        for rank in range(3)
        for number in range(2)
    ]
