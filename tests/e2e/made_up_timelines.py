"""Made-up runs with timelines and readings. It shares no code with Sonde's builder."""

import random
import struct
from collections import defaultdict
from dataclasses import dataclass, field

from made_up import START_NS, Thread, Tree, steps_of
from made_up_times import KINDS, Process, timed_run

PARTS = ["cpu", "ready", *KINDS]
MIB = 1 << 20


@dataclass
class Rank:
    at: object  # from seconds to a call path, or to that and a part of wall time
    memory: object = lambda _: 100 * MIB  # from seconds to bytes
    mapped: object = None  # the same; by default it follows the memory
    written: object = lambda _: 0
    limit: int = 64 << 30
    group: int = 0
    facts: dict = field(default_factory=dict)


def by_chance(weights_at, seed=0):
    """Steps too short to see: at each time, a path by the weights that hold then."""
    chance = random.Random(seed)

    def at(time):
        weights = weights_at(time)
        return chance.choices(list(weights), list(weights.values()))[0]

    return at


def lane_of(rank, sightings, seconds, tree):
    readings = b""
    for index in range(101):
        time = seconds * index / 100
        kib = round(rank.memory(time)) >> 10
        mapped = round((rank.mapped or rank.memory)(time)) >> 10
        amounts = [round(time * 1e9), 0, round(rank.written(time)), kib, kib, mapped]
        readings += struct.pack("<4Q2IQ", START_NS + round(time * 1e9), *amounts)
    points = [tree.node(steps_of(Thread({}), path)) << 4 | PARTS.index(part) for path, part in sightings]
    header = struct.pack(
        "<QIIQQ", round(seconds / len(points) * 1e9), len(points), 101, rank.limit, rank.group
    )
    return header + readings + struct.pack(f"<{len(points)}I", *points)


def run_over_time(*ranks, seconds=100, points=2000, directory="db", tables=None):
    """`tables` makes more of sonde.db's from a function that gives a path's context."""
    sightings, processes = [], []
    for number, rank in enumerate(ranks):
        seen = [rank.at((point + 0.5) * seconds / points) for point in range(points)]
        sightings.append([(one, "cpu") if isinstance(one, str) else one for one in seen])
        costs = defaultdict(lambda: defaultdict(float))
        for path, part in sightings[-1]:
            costs[path][part] += seconds / points
        processes.append(Process([costs], number, facts=rank.facts))
    tree = Tree()
    for steps in sorted({steps_of(Thread({}), path) for seen in sightings for path, _ in seen}):
        tree.node(steps)
    more = tables(lambda path: tree.node(steps_of(Thread({}), path))) if tables else {}
    database = timed_run(*processes, directory=directory, tables=lambda _: more)

    lanes = [lane_of(rank, seen, seconds, tree) for rank, seen in zip(ranks, sightings)]
    offsets = [16 + 8 * len(lanes) + sum(map(len, lanes[:index])) for index in range(len(lanes))]
    head = b"SONDE.TL" + struct.pack(f"<II{len(lanes)}Q", 1, len(lanes), *offsets)
    (database / "timeline.db").write_bytes(head + b"".join(lanes))
    return database
