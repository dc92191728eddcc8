// Loop nests of known shape; nests.c explains the comments.
// clang-format off
#include <list>
#include <map>
#include <vector>

#define SEPARATE __attribute__((noinline))

extern "C" {
void work(int value);
int more(int value);
}

namespace mesh {

// The loop's first instructions belong to an inlined iterator.
SEPARATE void over_map(const std::map<int, int>& cells, const std::list<int>& faces) {
  for (const auto& cell : cells) {  // @map_loop
    for (const int face : faces) {  // @list_loop
      work(cell.second + face);  // @map_body
    }
  }
}

struct Cursor {
  const int* position;

  __attribute__((always_inline)) bool advance() {
    do {
      ++position;  // @skip_body
    } while (*position < 0);  // @skip_test
    return *position != 0;
  }
};

SEPARATE void over_cursor(Cursor cursor) {
  while (cursor.advance()) {  // @cursor_loop
    work(*cursor.position);  // @cursor_body
  }
}

template <class Body>
inline __attribute__((always_inline)) void for_all(int n, Body body) {
  for (int i = 0; i < n; ++i) {  // @for_all_loop
    body(i);  // @for_all_call
  }
}

SEPARATE void with_lambda(int n, int m) {
  for_all(n, [m](int i) __attribute__((always_inline)) {  // @lambda_call
    for (int j = 0; j < m; ++j) {  // @lambda_loop
      work(i + j);  // @lambda_body
    }
  });
}

SEPARATE void with_handler(int n) {
  for (int i = 0; i < n; ++i) {  // @try_loop
    try {
      work(i);  // @try_body
    } catch (int code) {
      more(code + i);  // @catch_body
    }
  }
}

// Its checks throw, and its clean-ups end in calls that never return.
SEPARATE int without_loops(const std::vector<int>& values, int index) {
  const std::vector<int> copy(values.begin(), values.end());
  work(copy.at(index));
  work(copy.at(more(1)));
  return copy.at(more(2));
}

template <class Value>
struct Solver {
  SEPARATE static void relax(int n) {
#pragma omp parallel for  // @relax_directive
    for (int i = 0; i < n; ++i) {  // @relax_loop
      work(i);  // @relax_body
    }
  }
};

}  // namespace mesh

int main(int count, char** arguments) {
  const void* anything = arguments[0];
  mesh::over_map(*static_cast<const std::map<int, int>*>(anything), *static_cast<const std::list<int>*>(anything));
  mesh::over_cursor({static_cast<const int*>(anything)});
  mesh::with_lambda(count, more(1));
  mesh::with_handler(count);
  mesh::Solver<double>::relax(count);
  return mesh::without_loops(*static_cast<const std::vector<int>*>(anything), count);
}
