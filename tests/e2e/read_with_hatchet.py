"""Run by the Python of a hatchet environment: prints what that hatchet finds in a database, as JSON."""

import json
import sys

import hatchet

frame = getattr(hatchet.GraphFrame, sys.argv[1])(sys.argv[2])
table = frame.dataframe
summary = {
    "total": sum(float(table.loc[root, "time (inc)"].sum()) for root in frame.graph.roots),
    "exclusive": float(table["time"].sum()),
    "least": float(table["time"].min()),
    "names": sorted({str(name).removeprefix("function: ") for name in table["name"]}),
    "columns": list(table.columns),
}
print(json.dumps(summary))
