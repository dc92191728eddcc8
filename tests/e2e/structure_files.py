"""Reads .hpcstruct files independently of Sonde, and builds the programs whose structure is known."""

import bisect
import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from harness import ROOT, need, run, sonde

PROGRAMS = ROOT / "tests" / "structure" / "programs"


@dataclass(frozen=True)
class Link:
    """A function, a loop, an inlined call (with its call site) or a line."""

    kind: str
    file: str
    line: int
    name: str = ""
    address: int = 0


def ranges_of(element):
    return [(int(low, 16), int(high, 16)) for low, high in re.findall(r"\[(\w+)-(\w+)\)", element.get("v"))]


class Structure:
    def __init__(self, xml):
        self.module = ElementTree.fromstring(xml).find("LM")
        self.statements = []  # (begin, end, the links from the function to the line)
        self.functions = {}  # by entry
        for file in self.module:
            for function in file:
                entry = ranges_of(function)[0][0]
                assert entry not in self.functions, "hpcprof refuses two functions with one entry"
                self.functions[entry] = function
                link = Link("function", file.get("n"), int(function.get("l")), function.get("n"), entry)
                self._walk(function, (link,), link.file, None)
        self.statements.sort(key=lambda statement: statement[0])
        self._begins = [begin for begin, _, _ in self.statements]

    def _walk(self, parent, chain, file, call_site):
        for element in parent:
            here, line = element.get("f") or file, int(element.get("l"))
            if element.tag == "S":
                links = (*chain, Link("line", file, line))
                self.statements += [(begin, end, links) for begin, end in ranges_of(element)]
            elif element.tag == "L":
                loop = Link("loop", here, line, address=ranges_of(element)[0][0])
                self._walk(element, (*chain, loop), here, None)
            elif call_site:
                self._walk(element, (*chain, Link("call", *call_site, element.get("n"))), here, None)
            else:
                self._walk(element, chain, here, (here, line))

    def at(self, address):
        begin, end, chain = self.statements[bisect.bisect_right(self._begins, address) - 1]
        return chain if begin <= address < end else None

    def names(self):
        return {function.get("n") for function in self.functions.values()}

    def chains(self):
        return {chain for _, _, chain in self.statements}

    def loops_in(self, name):
        assert name in self.names()
        chains = [chain for chain in self.chains() if chain[0].name == name]
        return {link for chain in chains for link in chain if link.kind == "loop"}


def recover(binary, *options, env=None):
    """The structure of a binary that gives no cause for a warning."""
    result = sonde("struct", "--nocache", "-o", "-", *options, binary, env=env)
    assert result.stderr == ""
    return Structure(result.stdout)


def recover_with_warning(binary, *options):
    result = sonde("struct", "-o", "-", *options, binary)
    (warning,) = result.stderr.splitlines()
    assert warning.startswith("sonde: warning: ") and Path(binary).name in warning
    return Structure(result.stdout), warning


def tool(name, is_for_arm):
    """The command of a compiler or of one of binutils."""
    if not is_for_arm:
        return [need(name)]
    if name.startswith("clang"):
        return [need(name), "--target=aarch64-linux-gnu", "-Qunused-arguments"]
    return [need(f"aarch64-linux-gnu-{name}")]


def build(compiler, source, flags, output="app", is_for_arm=False):
    """Compiles one of the programs in the current directory."""
    library = "opaque-arm" if is_for_arm else "opaque"
    if not Path(f"lib{library}.so").exists():
        run(*tool("gcc", is_for_arm), "-shared", "-fPIC", PROGRAMS / "opaque.c", "-o", f"lib{library}.so")
    command = [*tool(compiler, is_for_arm), "-g", *flags.split()]
    run(*command, "-c", PROGRAMS / source, "-o", f"{output}.o")
    run(*command, f"{output}.o", "-o", output, "-L.", f"-l{library}")
    return Path(output).resolve()


def instructions(binary, *options):
    """The address and text of each instruction, by the symbol that objdump puts it under."""
    with open(binary, "rb") as file:
        is_for_arm = file.read(20).endswith(b"\xb7\0")
    listing = run(*tool("objdump", is_for_arm), "-d", "--no-show-raw-insn", *options, binary).stdout
    functions = {}
    for line in listing.splitlines():
        if heading := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            current = functions.setdefault(heading[1], [])
        elif instruction := re.match(r"\s+([0-9a-f]+):\t(.*)", line):
            current.append((int(instruction[1], 16), instruction[2]))
    return functions


def sections(binary):
    """The offset in the file and the size of each section."""
    listing = run(need("readelf"), "-SW", binary).stdout
    rows = re.findall(r"\] (\S+) +\S+ +[0-9a-f]{16} (\w+) (\w+)", listing)
    return {name: (int(offset, 16), int(size, 16)) for name, offset, size in rows}
