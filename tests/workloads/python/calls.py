"""Makes many small calls, some of them recursive. The argument scales the work."""

import sys


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


class Vector:
    def __init__(self, x, y):
        self.x, self.y = x, y

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)


def shared(steps):
    return sum(Vector(step, 1).x for step in range(steps))


def light(scale):
    return shared(100 * scale)


def heavy(scale):
    return shared(300 * scale), sum([Vector(1, 2)] * 200 * scale, Vector(0, 0))


def main(scale):
    import fractions  # noqa: F401 - an import runs `exec` within cProfile's own

    for _ in range(scale):
        fibonacci(14)
    light(scale)
    heavy(scale)


if __name__ == "__main__":
    main(int(sys.argv[1]))
