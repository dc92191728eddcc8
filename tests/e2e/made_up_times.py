"""Made-up runs that have the parts of wall time."""

from dataclasses import dataclass, field

from made_up import PERIOD, START_NS, Place, Thread, make_database

KINDS = ["file", "socket", "pipe", "lock", "sleep", "child", "other"]
LIBC = Place("/usr/lib/libc.so.6", "", 0)
PLACES = dict.fromkeys(["fsync", "read", "accept", "nanosleep", "wait4", "poll", "pthread_join"], LIBC)


@dataclass
class Process:
    threads: list  # for each, the main one first: {call path: {part: seconds}}
    rank: int = 0
    start: float = 0.0
    facts: dict = field(default_factory=dict)  # columns of sonde.db's `processes`


def seconds_in(thread, *parts):
    return sum(time for times in thread.values() for part, time in times.items() if part in parts)


def timed_run(
    *processes, directory="db", clock="CPUTIME", traces=None, places=None, tables=None, sources=None
):
    """`traces` has one for each thread. `tables` makes more of sonde.db's from the threads."""
    sums = {"CPUTIME": ["cpu"], "REALTIME": ["cpu", "ready", *KINDS], "READY": ["ready"], "BLOCKED": KINDS}
    sums = {clock: sums[clock]} | sums | {f"BLOCKED:{kind.upper()}": [kind] for kind in KINDS}
    if any("last" in times for process in processes for one in process.threads for times in one.values()):
        sums["OpenMP Critical Path"] = ["last"]
    threads, profile_rows, process_rows = [], [], []
    for index, process in enumerate(processes):
        for number, thread in enumerate(process.threads):
            costs = {
                path: tuple(seconds_in({path: times}, *parts) for parts in sums.values())
                for path, times in thread.items()
            }
            threads.append(Thread(costs, process.rank, number, trace=traces[len(threads)] if traces else []))
            sampled = {path: times for path, times in thread.items() if not path.startswith("<")}
            on_cpu = round(seconds_in(sampled, "cpu") / PERIOD)
            samples = on_cpu + (seconds_in(thread, *KINDS) > 0)
            profile_rows.append(
                {"profile": len(threads), "process": index, "number": number, "kind": "thread"}
                | {"samples": samples, "whole": samples, "on_cpu": on_cpu}
            )
        unmeasured = process.threads[0].get("<unmeasured child processes>", {}).get("cpu", 0.0)
        process_rows.append(
            {"rank": process.rank, "pid": 100 + index, "host": "n0", "program": "/opt/solver", "is_child": 0}
            | {"start_ns": START_NS + round(process.start * 1e9), "updated_ns": START_NS, "ending": "exit"}
            | {"wall_seconds": float(seconds_in(process.threads[0], *sums["REALTIME"]) - unmeasured)}
            | {"user_seconds": float(sum(seconds_in(t, "cpu") for t in process.threads) - unmeasured)}
            | {"unmeasured_children_seconds": float(unmeasured), "helper_cpu_seconds": 0.0}
            | {"children_cpu_seconds": 0.0, "update_interval_seconds": 1.0, "exits_unseen": 0}
            | process.facts
        )
    on_cpu = sum(row["on_cpu"] for row in profile_rows)
    metric_rows = [
        {
            "name": f"{name} (sec)",
            "event": f"{clock}@5000",
            "sampled": int(parts != ["last"]),
            "samples": on_cpu * ("cpu" in parts),
        }
        for name, parts in sums.items()
    ]
    return make_database(
        directory,
        threads,
        metrics=[row["name"] for row in metric_rows],
        places=PLACES | (places or {}),
        sources=sources,
        tables={"processes": process_rows, "profiles": profile_rows, "metrics": metric_rows}
        | (tables(threads) if tables else {}),
    )
