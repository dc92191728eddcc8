// A seed for the fuzzers: a little of everything, in a few kilobytes.
// clang-format off
int more(int value);
[[noreturn]] void fail();

namespace mesh {

struct Cell {
  int size;

  template <class Body>
  void each(Body body) const {
    for (int i = 0; i < size; ++i) body(i);
  }
};

void step(Cell cell) {
  cell.each([](int i) {
    switch (more(i)) {
      case 0: fail();
      case 1: more(1); break;
      case 2: while (more(2)) {} break;
      case 3: more(more(3)); break;
      case 4: try { more(4); } catch (...) { more(5); } break;
      default: break;
    }
  });
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < cell.size; ++i) more(i);
}

}  // namespace mesh
