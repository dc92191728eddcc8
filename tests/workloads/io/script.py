"""script.py FAULT COUNT [fixed]: the faults of Python's I/O."""

import sys

count, is_fixed = int(sys.argv[2]), len(sys.argv) > 3


def flushes():
    with open("steps.log", "w") as log:
        for _ in range(count):
            print("one more step", file=log, flush=not is_fixed)  # flushes


def reopens():
    for _ in range(1 if is_fixed else count):
        with open("history.log", "a") as log:  # reopens
            for _ in range(count if is_fixed else 1):
                log.write("one more step\n")


def formats():
    import numpy

    field = numpy.sqrt(numpy.arange(count)).reshape(-1, 10)
    if is_fixed:
        numpy.save("field.npy", field)
    else:
        numpy.savetxt("field.txt", field)  # formats


def parses():
    import numpy

    numpy.load("field.npy") if is_fixed else numpy.loadtxt("field.txt")  # parses


globals()[sys.argv[1]]()
