"""Writes small files in HPCToolkit's formats, for what no real sample has."""

from pathlib import Path
from struct import pack

STRUCTURE = """<HPCToolkitStructure version="4.9"><LM n="/none/app"><F n="app.cu">
<P n="main" l="1" v="{[0x10-0x20)}"><S l="2" v="{[0x10-0x20)}"/></P>
<P n="kernel" l="5" v="{[0x40-0x50)}"><S l="6" v="{[0x40-0x50)}"/></P></F></LM></HPCToolkitStructure>"""


def write_gpu_run(directory, copy=(), kernel=(), line=()):
    """hpcrun's measurements, with these metrics' values at a copy, at a kernel and at a line of it."""

    def text(string):
        return pack(">I", len(string)) + string.encode()

    def code(letters):
        return int.from_bytes(letters.encode(), "big")

    nodes = [(2, 0, 0, code("^Primary")), (4, 2, 0, code("| Main  ")), (6, 4, 1, 0x14)]
    nodes += [(8, 6, 0, code("GPUCpH2D")), (10, 6, 0, code("GPUKernl")), (12, 10, 1, 0x40), (14, 10, 1, 0x44)]
    values, starts = [], []
    for node, metrics in (8, copy), (12, kernel), (14, line), (0, ()):
        if metrics or node == 0:
            starts.append((node, len(values)))
        values += dict(metrics).items()
    names = list(dict.fromkeys(name for name, _ in values))
    flags = bytes([1, 0, 2, 0, 0, 0, 1, 1]) + bytes(8)
    sections = [
        b"HPCRUN-profile____04.00b" + pack(">I", 1) + text("program-name") + text("app"),
        pack(">IH", 1, 1) + text("/none/app") + bytes(8),
        pack(">Q", len(nodes)) + b"".join(pack(">IIHQB", *node, 1) for node in nodes),
        pack(">I", len(names))
        + b"".join(text(name) * 2 + flags + pack(">Q", 1) + text("") * 2 + bytes(20) for name in names),
        pack(">H", 0),
        pack(">HHQQQI", 1, 0xC003, 0, 0, len(values), len(starts) - 1)
        + b"".join(pack(">dH", value, names.index(name)) for name, value in values)
        + b"".join(pack(">IQ", *start) for start in starts),
    ]
    body = footer = b""
    for section in sections:
        footer += pack(">QQ", len(body), len(body) + len(section))
        body += section + bytes(-len(section) % 1024)
    Path(directory, "structs").mkdir(parents=True)
    Path(directory, "structs/app.hpcstruct").write_text(STRUCTURE)
    profile = Path(directory, "app-000000-000-00000001-1-0.hpcrun")
    profile.write_bytes(body + footer + pack(">Q", len(body)) + b"HPCRUNsm")
    return directory


# Seconds in f and in g, by rank.
LEGACY_TIMES = [(3, 1), (1, 3), (2, 2)]


def write_legacy(directory, files=(), columns=None, trace=None):
    """A legacy database of LEGACY_TIMES, with .metric-db files for the ranks in `files`.

    Its XML has sums, or `columns` for each rank: "inclusive" or "raw". `trace` is a format's number.
    """
    Path(directory).mkdir()
    series = LEGACY_TIMES if columns else [tuple(map(sum, zip(*LEGACY_TIMES, strict=True)))]
    kind = {
        None: ':Sum (I)" t="inclusive',
        "inclusive": '.[{},0] (I)" v="final" t="inclusive',
        "raw": '.[{},0]" v="raw" t="nil',
    }[columns]
    metrics = "".join(f'<Metric i="{i}" n="CPUTIME (usec){kind.format(i)}"/>' for i in range(len(series)))

    def values(*parts, is_leaf=False):
        costs = [sum(times[part] for part in parts) * 1e6 for times in series]
        is_stored = is_leaf or columns != "raw"
        return "".join(f'<M n="{i}" v="{cost}"/>' for i, cost in enumerate(costs) if is_stored)

    calls = "".join(
        f'<C i="{i}" l="1">{values(part)}<PF i="{i + 1}" l="{i}" f="a.c" n="{name}">{values(part)}'
        f'<S i="{i + 2}" l="{i}" it="{i}">{values(part, is_leaf=True)}</S></PF></C>'
        for part, (i, name) in enumerate([(3, "f"), (6, "g")])
    )
    described = '<MetricDB i="0" n="CPUTIME (usec) (I)" t="inclusive" db-id="0"/>' if files else ""
    Path(directory, "experiment.xml").write_text(
        '<HPCToolkitExperiment version="2.2"><Header n="app"/><SecCallPathProfile><SecHeader>'
        f"<MetricTable>{metrics}</MetricTable><MetricDBTable>{described}</MetricDBTable></SecHeader>"
        f'<SecCallPathProfileData><PF i="2" l="1" f="a.c" n="main">{values(0, 1)}{calls}</PF>'
        "</SecCallPathProfileData></SecCallPathProfile></HPCToolkitExperiment>"
    )
    for rank, (f, g) in enumerate(LEGACY_TIMES):
        stem = f"app-{rank:06}-000-00000001-{100 + rank}-0"
        if rank in files:
            cells = pack(">II8d", 8, 1, *(seconds * 1e6 for seconds in (f + g, f + g, f, f, f, g, g, g)))
            Path(directory, f"1.{stem}.metric-db").write_bytes(b"HPCPROF-metricdb__00.10b" + cells)
        if trace:
            header = f"HPCRUN-trace______{trace}b".encode() + bytes(0 if trace == "01.00" else 8)
            records = [pack(">QI", 10**15 + n * 10**5, 3 if n < 10 * f else 6) for n in range(10 * (f + g))]
            Path(directory, f"{stem}.hpctrace").write_bytes(header + b"".join(records))
    return directory
