"""Heat spreading along a rod, with a compressed record of every tenth step. See docs/python.md."""

import gzip
import json


def diffuse(heat: list[float]) -> list[float]:
    after = heat.copy()
    for i in range(1, len(heat) - 1):
        after[i] = 0.25 * heat[i - 1] + 0.5 * heat[i] + 0.25 * heat[i + 1]
    return after


def record(heat: list[float]) -> bytes:
    return gzip.compress(json.dumps(heat).encode())


def main() -> None:
    heat = [float(i % 997) for i in range(20_000)]
    records = []
    for step in range(400):
        heat = diffuse(heat)
        if step % 10 == 0:
            records.append(record(heat))


main()
