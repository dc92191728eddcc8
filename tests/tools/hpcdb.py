#!/usr/bin/env python3
"""A second opinion on HPCToolkit v4 databases, sharing no code with Sonde.

  hpcdb.py check DB          are the four files well formed and consistent with each other?
  hpcdb.py tree DB [METRIC]  print the context tree with inclusive values
  hpcdb.py compare A B       do two databases hold the same call paths and values?

Exit status 0 means yes. Needs only the Python standard library.
"""

from __future__ import annotations

import math
import os
import re
import signal
import struct
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

KINDS = ("function", "loop", "line", "instruction")
RELATIONS = ("lexical", "call", "inlined")
FOOTERS = {"meta": b"_meta.db", "prof": b"_prof.db", "ctxt": b"__ctx.db", "trce": b"trace.db"}


class Malformed(Exception):
    """The database breaks the format."""


class File:
    """One .db file, with its header and footer verified."""

    def __init__(self, path: Path, tag: str) -> None:
        self.name, self.data = path.name, path.read_bytes()
        if self.data[:15] != b"HPCTOOLKIT" + tag.encode() + b"\x04":
            raise Malformed(f"{self.name}: not a version 4 '{tag}' file")
        if self.data[-8:] != FOOTERS[tag]:
            raise Malformed(f"{self.name}: footer missing, the file is incomplete")

    def read(self, layout: str, at: int) -> tuple:
        try:
            return struct.unpack_from("<" + layout, self.data, at)
        except (struct.error, OverflowError):
            raise Malformed(f"{self.name}: offset {at:#x} is outside the file") from None

    def section(self, index: int) -> int:
        size, start = self.read("QQ", 0x10 + 0x10 * index)
        if start % 8 or start + size > len(self.data):
            raise Malformed(f"{self.name}: section {index} is misaligned or outside the file")
        return start

    def string(self, at: int) -> str:
        return self.data[at : self.data.index(b"\0", at)].decode() if at else ""

    def sparse_block(self, at: int, count: str, index: str, value: str) -> dict:
        """Returns {outer id: {inner id: value}} and verifies that both levels are sorted."""
        n_values, p_values, n_groups = self.read("QQ" + count, at)
        (p_groups,) = self.read("Q", at + 0x18)
        index_size, value_size = struct.calcsize("<" + index), struct.calcsize("<" + value)
        groups = [self.read(index, p_groups + i * index_size) for i in range(n_groups)]
        ends = [start for _, start in groups[1:]] + [n_values]
        block = {}
        for (outer, start), end in zip(groups, ends):
            pairs = [self.read(value, p_values + i * value_size) for i in range(start, end)]
            self.require_ascending([inner for inner, _ in pairs])
            if pairs:
                block[outer] = dict(pairs)
        self.require_ascending([outer for outer, _ in groups])
        return block

    def require_ascending(self, ids: list[int]) -> None:
        if any(a >= b for a, b in zip(ids, ids[1:])):
            raise Malformed(f"{self.name}: ids in a value block are not strictly ascending")


@dataclass(eq=False)
class Context:
    id: int
    kind: str
    parent: Context | None = None
    relation: str = ""
    name: str = ""
    file: str = ""
    line: int = 0
    module: str = ""
    offset: int = 0
    children: list[Context] = field(default_factory=list)

    def label(self) -> str:
        place = f"{os.path.basename(self.file)}:{self.line}"
        if self.kind == "instruction":
            return f"{os.path.basename(self.module)}+{self.offset:#x}"
        if self.kind in ("loop", "line"):
            return f"{self.kind} {place}"
        return ("[inlined] " if self.relation == "inlined" else "") + (self.name or "<unnamed>")

    def path(self) -> list[Context]:
        """The contexts from the entry point down to this one."""
        chain, context = [], self
        while context:
            chain.append(context)
            context = context.parent
        return chain[::-1]


@dataclass
class Profile:
    identity: dict[str, int]  # NODE, RANK, THREAD, ... -> logical id; empty for the summary
    is_summary: bool
    values: dict[int, dict[int, float]]  # context id -> metric id -> value


class Database:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root)
        self.meta = File(self.root / "meta.db", "meta")
        self.metric_ids: dict[tuple[str, str], int] = {}  # (metric, scope) in thread profiles
        self.sum_ids: dict[tuple[str, str], int] = {}  # (metric, scope) in the summary
        self.contexts: dict[int, Context] = {}
        self.entries: list[Context] = []
        self._read_metrics()
        self._read_contexts()
        self.summary, *self.threads = self._read_profiles()

    @property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.metric_ids))

    def value(
        self, context: int, metric: str, scope: str = "execution", profile: Profile | None = None
    ) -> float:
        """The value at a context (0 is the whole run), for one thread or summed over all."""
        ids = self.metric_ids if profile else self.sum_ids
        return (profile or self.summary).values.get(context, {}).get(ids.get((metric, scope)), 0.0)

    def walk(self) -> Iterator[tuple[int, Context]]:
        stack = [(0, entry) for entry in reversed(self.entries)]
        while stack:
            depth, context = stack.pop()
            yield depth, context
            stack += [(depth + 1, child) for child in reversed(context.children)]

    def traces(self) -> dict[int, list[tuple[int, int]]]:
        """Returns {profile index: [(nanoseconds, context id)]}."""
        if not (self.root / "trace.db").exists():
            return {}
        file = File(self.root / "trace.db", "trce")
        first, count, stride = file.read("QIB", file.section(0))
        headers = [file.read("I4xQQ", first + i * stride) for i in range(count)]
        return {p: list(struct.iter_unpack("<QI", file.data[a:b])) for p, a, b in headers}

    def _read_metrics(self) -> None:
        meta = self.meta
        first, count, stride, inst_stride, stat_stride = meta.read("QIBBB", meta.section(2))
        for i in range(count):
            p_name, p_insts, p_stats, n_insts, n_stats = meta.read("QQQHH", first + i * stride)
            name = meta.string(p_name)
            for j in range(n_insts):
                p_scope, metric_id = meta.read("QH", p_insts + j * inst_stride)
                self.metric_ids[name, meta.string(meta.read("Q", p_scope)[0])] = metric_id
            for j in range(n_stats):
                p_scope, p_formula, combine, stat_id = meta.read("QQBxH", p_stats + j * stat_stride)
                if combine == 0 and meta.string(p_formula) == "$$":
                    self.sum_ids[name, meta.string(meta.read("Q", p_scope)[0])] = stat_id

    def _read_contexts(self) -> None:
        meta = self.meta
        first, count, stride = meta.read("QHB", meta.section(3))
        pending = []
        for i in range(count):
            size, start, context_id, _, p_name = meta.read("QQIH2xQ", first + i * stride)
            self.entries.append(self._add(Context(context_id, "entry", name=meta.string(p_name))))
            pending.append((self.entries[-1], start, start + size))
        while pending:
            parent, at, end = pending.pop()
            while at < end:
                size, start, context_id, flags, relation, kind, words = meta.read("QQIBBBB", at)
                context = self._add(Context(context_id, KINDS[kind], parent, RELATIONS[relation]))
                self._read_flex(context, flags, iter(meta.read(f"{words}Q", at + 0x20)))
                parent.children.append(context)
                pending.append((context, start, start + size))
                at += 0x20 + 8 * words

    def _add(self, context: Context) -> Context:
        if context.id == 0 or context.id in self.contexts:
            raise Malformed(f"meta.db: context id {context.id} is reserved or used twice")
        self.contexts[context.id] = context
        return context

    def _read_flex(self, context: Context, flags: int, words: Iterator[int]) -> None:
        def path(at: int) -> str:
            return self.meta.string(self.meta.read("8xQ", at)[0]) if at else ""

        if flags & 1:
            p_name, p_module, context.offset, p_file, context.line = self.meta.read("QQQQI", next(words))
            context.name = self.meta.string(p_name)
            context.module, context.file = path(p_module), path(p_file)
        if flags & 2:
            context.file, context.line = path(next(words)), next(words) & 0xFFFFFFFF
        if flags & 4:
            context.module, context.offset = path(next(words)), next(words)

    def _read_profiles(self) -> list[Profile]:
        p_names, n_names = self.meta.read("QB", self.meta.section(1))
        kinds = [self.meta.string(at) for at in self.meta.read(f"{n_names}Q", p_names)]
        file = File(self.root / "profile.db", "prof")
        first, count, stride = file.read("QIB", file.section(0))
        profiles = []
        for at in range(first, first + count * stride, stride):
            p_tuple, flags = file.read("QI", at + 0x20)
            n_ids = file.read("H", p_tuple)[0] if p_tuple else 0
            ids = [file.read("B3xI", p_tuple + 8 + 16 * i) for i in range(n_ids)]
            identity = {kinds[kind]: logical for kind, logical in ids}
            profiles.append(Profile(identity, bool(flags & 1), file.sparse_block(at, "I", "IQ", "Hd")))
        if not profiles or not profiles[0].is_summary:
            raise Malformed("profile.db: the first profile must be the summary")
        return profiles


def close(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-12)


def faults(db: Database) -> Iterator[str]:
    """Everything in which the files contradict each other."""
    by_context: dict = defaultdict(lambda: defaultdict(dict))
    for index, profile in enumerate(db.threads, start=1):
        for context_id, values in profile.values.items() if not profile.is_summary else ():
            for metric_id, value in values.items():
                by_context[context_id][metric_id][index] = value

    cct = File(db.root / "cct.db", "ctxt")
    first, count, stride = cct.read("QIB", cct.section(0))
    if count <= max([*db.contexts, *by_context], default=0):
        yield "cct.db has no entry for the highest context id"
    for context_id in range(count):
        if cct.sparse_block(first + context_id * stride, "H", "HQ", "Id") != by_context.get(context_id, {}):
            yield f"cct.db and profile.db disagree at context {context_id}"

    for (metric, scope), metric_id in db.metric_ids.items():
        # hpcprof applies lex_aware's rule for loops in the summary alone, so it is no plain sum.
        if scope == "lex_aware" or (metric, scope) not in db.sum_ids:
            continue
        for context_id in [0, *db.contexts]:
            total = sum(by_context[context_id][metric_id].values())
            if not close(total, db.value(context_id, metric, scope)):
                yield f"summary of {metric} ({scope}) is not the sum of threads at context {context_id}"

    for metric in db.metrics:
        if not close(db.value(0, metric), sum(db.value(e.id, metric) for e in db.entries)):
            yield f"the total of {metric} is not the sum over entry points"
        for context in db.contexts.values():
            own, below = db.value(context.id, metric), sum(db.value(c.id, metric) for c in context.children)
            if below > own and not close(below, own):
                yield f"children of context {context.id} exceed its inclusive {metric}"

    traces = db.traces()
    if traces and list(traces) != list(range(1, len(db.threads) + 1)):
        yield "hpcviewer needs one trace per thread profile, in the order of profile.db"
    for index, events in traces.items():
        if any(a[0] > b[0] for a, b in zip(events, events[1:])):
            yield f"the trace of profile {index} goes back in time"
        if any(context_id and context_id not in db.contexts for _, context_id in events):
            yield f"the trace of profile {index} names a context that meta.db lacks"

    if any(not c.name for c in db.contexts.values() if c.kind == "function" and c.module):
        yield "hpcviewer shows garbage for a function that has a record but no name"
    taxonomy = db.root / "metrics" / "default.yaml"
    if not taxonomy.exists():
        yield "metrics/default.yaml is missing"
    elif re.search(r"exclusive:\s+standard:.*\n\s+custom:", taxonomy.read_text()):
        yield "hpcviewer hides the exclusive column unless 'custom' comes before 'standard'"


def values_by_path(db: Database) -> dict[tuple, float]:
    """{(metric, scope, labels from the entry point down): sum}, free of ids and ordering."""
    keys = {stat_id: key for key, stat_id in db.sum_ids.items() if key[1] != "point"}
    table: dict[tuple, float] = defaultdict(float)
    for context in db.contexts.values():
        labels = tuple(c.label() for c in context.path())
        for stat_id, value in db.summary.values.get(context.id, {}).items():
            if stat_id in keys:
                table[(*keys[stat_id], labels)] += value
    return table


def differences(a: Database, b: Database) -> Iterator[str]:
    left, right = values_by_path(a), values_by_path(b)
    for key in sorted(left.keys() | right.keys(), key=lambda k: (len(k[2]), k)):
        if not close(left[key], right[key]):
            yield f"{key[0]} ({key[1]}) at {' > '.join(key[2][-4:])}: {left[key]:g} vs {right[key]:g}"
    if len(a.threads) != len(b.threads):
        yield f"{len(a.threads)} vs {len(b.threads)} thread profiles"
    lengths = [sorted(map(len, db.traces().values())) for db in (a, b)]
    if lengths[0] != lengths[1]:
        yield f"trace lengths {lengths[0][:8]} vs {lengths[1][:8]}"


def report(problems: Iterator[str], when_none: str) -> int:
    found = list(problems)
    print(*found[:20], f"{len(found)} problems" if found else when_none, sep="\n")
    return 1 if found else 0


def print_tree(db: Database, metric: str | None = None) -> int:
    metric = metric or db.metrics[0]
    print(metric)
    for depth, context in db.walk():
        if value := db.value(context.id, metric):
            print(f"{value:12.6g} {'  ' * depth}{context.label()}")
    return 0


def main(command: str = "", *args: str) -> int:
    if command == "check" and len(args) == 1:
        db = Database(args[0])
        return report(faults(db), f"ok: {len(db.contexts)} contexts, {len(db.threads)} threads")
    if command == "compare" and len(args) == 2:
        return report(differences(Database(args[0]), Database(args[1])), "same")
    if command == "tree" and len(args) in (1, 2):
        return print_tree(Database(args[0]), *args[1:])
    print(__doc__)
    return 2


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        sys.exit(main(*sys.argv[1:]))
    except (Malformed, OSError) as error:
        sys.exit(f"hpcdb: {error}")
