"""Writes databases whose every value is chosen, so that views can be compared with exact answers.

A call path is text, such as "main > :12 > solve > loop 30 > inline step > :44": frames, their loops and their
lines, from the outside in. It shares no code with Sonde's builder.
"""

import struct
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

FUNCTION, LOOP, LINE = 0, 1, 2
LEXICAL, CALL, INLINED = 0, 1, 2
NODE, RANK, THREAD, GPU_STREAM = 1, 2, 3, 6
ID_KINDS = ["SUMMARY", "NODE", "RANK", "THREAD", "GPUDEVICE", "GPUCONTEXT", "GPUSTREAM", "CORE"]
ENTRIES = ["unknown entry", "main thread", "application thread"]
START_NS = 1_700_000_000 * 10**9
PERIOD = 0.005


@dataclass(frozen=True)
class Place:
    module: str = "/opt/solver"
    file: str = "/home/ada/solver.c"
    line: int = 1


@dataclass
class Thread:
    costs: dict  # by call path: a number, or one for each metric
    rank: int = 0
    number: int = 0
    is_stream: bool = False
    trace: list = field(default_factory=list)  # (seconds, call path or None)
    counts: dict = field(default_factory=dict)  # columns of sonde.db's `profiles`


class File:
    def __init__(self, tag, sections):
        self.data = bytearray(b"HPCTOOLKIT" + tag + b"\4\0" + bytes(16 * sections))

    def add(self, content):
        self.data += bytes(-len(self.data) % 8)
        self.data += content
        return len(self.data) - len(content)

    def string(self, text):
        return self.add(text.encode(errors="surrogateescape") + b"\0")

    def section(self, index, content):
        struct.pack_into("<QQ", self.data, 16 + 16 * index, len(content), self.add(content))

    def block(self, groups, group_format, value_format):
        """Adds sparse values, given as (key, [(key, value)]), and returns the record that leads to them."""
        heads, values = [], []
        for key, pairs in groups:
            heads.append(struct.pack(group_format, key, len(values)))
            values += [struct.pack(value_format, *pair) for pair in pairs]
        first_value, first_head = self.add(b"".join(values)), self.add(b"".join(heads))
        return struct.pack("<QQI4xQ", len(values), first_value, len(heads), first_head)

    def save(self, path, footer):
        self.add(footer)
        path.write_bytes(self.data)


def steps_of(thread, path):
    """A path may name its own entry, as that of an OpenMP worker does inside a region."""
    steps = tuple(map(sys.intern, path.split(" > ")))
    return (
        steps
        if steps[0] in ENTRIES
        else (ENTRIES[1 if thread.number == 0 or thread.is_stream else 2], *steps)
    )


class Tree:
    def __init__(self):
        self.parents, self.steps, self.children = [0], [None], [{}]

    def child(self, parent, step):
        if step not in self.children[parent]:
            self.children[parent][step] = len(self.parents)
            self.parents.append(parent)
            self.steps.append(step)
            self.children.append({})
        return self.children[parent][step]

    def node(self, steps):
        node = 0
        for step in steps:
            node = self.child(node, step)
        return node

    def inclusive(self, thread, metrics):
        """One dictionary by node for each metric."""
        sums = [defaultdict(float) for _ in metrics]
        for path, costs in thread.costs.items():
            for by_node, cost in zip(sums, costs if isinstance(costs, tuple) else (costs,)):
                node = self.node(steps_of(thread, path))
                while cost:
                    by_node[node] += cost
                    if node == 0:
                        break
                    node = self.parents[node]
        return sums


def place_of(name, places):
    if name in places:
        return places[name]
    return Place("/usr/lib/libmpi.so.40", "", 0) if name.startswith("MPI_") else Place()


def write_contexts(meta, tree, places, sources):
    names = [None] * len(tree.steps)  # of the frame that holds each node
    for node, step in enumerate(tree.steps):
        if tree.parents[node]:
            is_frame = not step.startswith((":", "loop "))
            names[node] = step.removeprefix("inline ") if is_frame else names[tree.parents[node]]
    used = {name: place_of(name, places) for name in names if name is not None}

    def array(section, records, stride):
        first = meta.add(b"".join(records.values()))
        meta.section(section, struct.pack("<QIH2x", first, len(records), stride))
        return defaultdict(int, {key: first + index * stride for index, key in enumerate(records)})

    def paths(section, field_name):
        found = sorted({getattr(place, field_name) for place in used.values()} - {""})
        stored = {path: "src" + path if path in sources else path for path in found}
        return array(
            section, {p: struct.pack("<I4xQ", p in sources, meta.string(stored[p])) for p in found}, 16
        )

    modules, files = paths(5, "module"), paths(6, "file")
    records = {
        name: struct.pack("<QQQQI4x", meta.string(name), modules[at.module], 0, files[at.file], at.line)
        for name, at in used.items()
    }
    functions = array(7, records, 40)

    def record(node):
        step, place = tree.steps[node], used[names[node]]
        if step.startswith(":"):
            flags, relation, kind, extra = 2, LEXICAL, LINE, [files[place.file], int(step[1:])]
        elif step.startswith("loop "):
            line = int(step[5:])
            flags, relation, kind, extra = (
                6,
                LEXICAL,
                LOOP,
                [files[place.file], line, modules[place.module], line],
            )
        else:
            relation = INLINED if step.startswith("inline ") else CALL
            flags, kind, extra = 1, FUNCTION, [functions[names[node]]]
        return struct.pack(
            f"<QQI4B8x{len(extra)}Q", *below[node], node, flags, relation, kind, len(extra), *extra
        )

    below = [(0, 0)] * len(tree.steps)
    for node in range(len(tree.steps) - 1, 0, -1):
        if content := b"".join(map(record, tree.children[node].values())):
            below[node] = len(content), meta.add(content)
    entries = [
        struct.pack("<QQIH2xQ", *below[node], node, ENTRIES.index(name), meta.string(name))
        for name, node in tree.children[0].items()
    ]
    meta.section(3, struct.pack("<QHB5x", meta.add(b"".join(entries)), len(entries), 32))


def write_meta(path, title, metrics, tree, places, sources):
    meta = File(b"meta", 8)
    meta.section(0, struct.pack("<QQ", meta.string(title), meta.string("")))
    kinds = struct.pack("<8Q", *map(meta.string, ID_KINDS))
    meta.section(1, struct.pack("<QB7x", meta.add(kinds), len(ID_KINDS)))
    scope = meta.add(struct.pack("<QBB6x", meta.string("execution"), 2, 255))
    records = [
        struct.pack(
            "<QQQHH4x",
            meta.string(name),
            meta.add(struct.pack("<QH6x", scope, index)),
            meta.add(struct.pack("<QQBxH4x", scope, meta.string("$$"), 0, index)),
            1,
            1,
        )
        for index, name in enumerate(metrics)
    ]
    meta.section(
        2, struct.pack("<QI3BxQHB5x", meta.add(b"".join(records)), len(records), 32, 16, 24, scope, 1, 16)
    )
    write_contexts(meta, tree, places, sources)
    meta.save(path, b"_meta.db")


def write_values(directory, threads, values, context_count, ranks_per_node):
    totals = [defaultdict(float) for _ in values[0]]
    by_context = defaultdict(lambda: defaultdict(list))
    for profile, sums in enumerate(values, 1):
        for metric, by_node in enumerate(sums):
            for node, value in by_node.items():
                totals[metric][node] += value
                by_context[node][metric].append((profile, value))

    profiles, records = File(b"prof", 2), []
    for thread, sums in zip([None, *threads], [totals, *values]):
        groups = (
            (node, [(metric, by_node[node]) for metric, by_node in enumerate(sums) if node in by_node])
            for node in sorted(set().union(*sums))
        )
        identity = 0
        if thread:
            last = GPU_STREAM if thread.is_stream else THREAD
            parts = [(NODE, thread.rank // ranks_per_node), (RANK, thread.rank), (last, thread.number)]
            packed = b"".join(struct.pack("<BxHIQ", kind, 0, number, number) for kind, number in parts)
            identity = profiles.add(struct.pack("<H6x", len(parts)) + packed)
        records.append(profiles.block(groups, "<IQ", "<Hd") + struct.pack("<QI4x", identity, thread is None))
    profiles.section(0, struct.pack("<QIB3x", profiles.add(b"".join(records)), len(records), 48))
    profiles.save(directory / "profile.db", b"_prof.db")

    cct = File(b"ctxt", 1)
    blocks = [
        cct.block(sorted(by_context.pop(node, {}).items()), "<HQ", "<Id") for node in range(context_count)
    ]
    cct.section(0, struct.pack("<QIB3x", cct.add(b"".join(blocks)), len(blocks), 32))
    cct.save(directory / "cct.db", b"__ctx.db")


def write_traces(path, traces):
    file, records = File(b"trce", 1), []
    for profile, points in enumerate(traces, 1):
        content = b"".join(struct.pack("<QI", *point) for point in points)
        start = file.add(content)
        records.append(struct.pack("<I4xQQ", profile, start, start + len(content)))
    times = [time for points in traces for time, _ in points]
    file.section(
        0, struct.pack("<QIB3xQQ", file.add(b"".join(records)), len(records), 24, min(times), max(times))
    )
    file.save(path, b"trace.db")


def write_tables(path, tables):
    def string(text):
        content = text.encode(errors="surrogateescape")
        return struct.pack("<Q", len(content)) + content + bytes(-len(content) % 8)

    data = b"SONDE.DB" + struct.pack("<QQ", 1, len(tables))
    for name, rows in tables.items():
        columns = list(rows[0]) if rows else []
        data += string(name) + struct.pack("<QQ", len(rows), len(columns))
        for column in columns:
            cells, pool = [row[column] for row in rows], ""
            kind = 3 if isinstance(cells[0], str) else 2 if isinstance(cells[0], float) else 1
            if kind == 3:
                lengths = [len(cell.encode(errors="surrogateescape")) for cell in cells]
                pool, cells, start = "".join(cells), [], 0
                for length in lengths:
                    cells.append(length << 32 | start)
                    start += length
            data += string(column) + struct.pack(f"<Q{len(cells)}{'d' if kind == 2 else 'q'}", kind, *cells)
            data += string(pool)
    path.write_bytes(data)


def usual_tables(title, threads, values, metrics, ranks_per_node, run, processes):
    """What Sonde would record of a run in which nothing went wrong, with the given changes."""
    seconds = [sums[0].get(0, 0.0) for sums in values]
    by_rank = defaultdict(list)
    for thread, time in zip(threads, seconds):
        by_rank[thread.rank].append(time)
    process_of = {rank: index for index, rank in enumerate(by_rank)}
    wall = max(seconds)
    usual_run = {"command": f"./{title} input", "rank_count": len(by_rank), "runs_found": 1, "runs_merged": 1}
    process_rows = [
        {"rank": rank, "is_child": 0, "skipped": 0, "pid": 1000 + rank, "host": f"n{rank // ranks_per_node}"}
        | {
            "program": f"/opt/{title}",
            "command": usual_run["command"],
            "binding": "0-3",
            "start_ns": START_NS,
        }
        | {"wall_seconds": wall, "user_seconds": sum(times), "paused_cpu_seconds": 0.0}
        | {"peak_memory_bytes": 50 << 20, "ending": "exit", "exit_status": 0, "updated_ns": START_NS}
        | processes.get(rank, {})
        for rank, times in by_rank.items()
    ]
    profile_rows = [
        {"profile": index, "process": process_of[thread.rank], "number": thread.number, "threads": 1}
        | {"kind": "gpu_stream" if thread.is_stream else "thread", "samples": round(time / PERIOD)}
        | {"whole": round(time / PERIOD), "truncated": 0, "lost": 0}
        | thread.counts
        for index, (thread, time) in enumerate(zip(threads, seconds), 1)
    ]
    samples = sum(row["samples"] for row in profile_rows)
    return {
        "run": [{"key": key, "value": str(value)} for key, value in (usual_run | run).items()],
        "processes": process_rows,
        "profiles": profile_rows,
        "metrics": [
            {
                "name": name,
                "event": name.split()[0] + "@5000",
                "sampled": 1,
                "multiplexed": 0,
                "samples": samples,
            }
            for name in metrics
        ],
    }


def make_database(
    directory,
    threads,
    *,
    title="solver",
    metrics=("CPUTIME (sec)",),
    places=None,
    sources=None,
    ranks_per_node=2,
    run=None,
    processes=None,
    tables=None,
):
    """`run`, `processes` (by rank) and `tables` change what sonde.db would usually hold."""
    directory, sources, tree = Path(directory), sources or {}, Tree()
    directory.mkdir()
    # In sorted order the contexts are numbered in preorder, as Sonde's builder does it.
    for path in sorted({steps_of(thread, path) for thread in threads for path in thread.costs}):
        tree.node(path)
    values = [tree.inclusive(thread, metrics) for thread in threads]
    traces = [
        [
            (START_NS + round(time * 1e9), tree.node(steps_of(thread, path)) if path else 0)
            for time, path in thread.trace
        ]
        for thread in threads
    ]
    write_meta(directory / "meta.db", title, metrics, tree, places or {}, sources)
    write_values(directory, threads, values, len(tree.steps), ranks_per_node)
    if any(traces):
        write_traces(directory / "trace.db", traces)
    usual = usual_tables(title, threads, values, metrics, ranks_per_node, run or {}, processes or {})
    write_tables(directory / "sonde.db", usual | (tables or {}))
    for path, text in sources.items():
        copy = directory / ("src" + path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text, errors="surrogateescape")
    return directory
