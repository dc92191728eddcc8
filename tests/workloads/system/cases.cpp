// As cases.c, in C++.
#include <cstdlib>
#include <mutex>
#include <string_view>
#include <thread>
#include <vector>

namespace {

bool fixed;
int size;
volatile double total;
const double* volatile seen;

[[gnu::noinline]] double compute(long units) {
  double x = total;
  for (long i = 0; i < 300 * units; ++i) x = x * 0.5 + 1 / static_cast<double>(i | 1);
  return x;
}

void on_two_threads(void (*work)()) { const std::jthread first(work), second(work); }

}  // namespace

[[gnu::noinline]] void pool() { total = compute(50000L * size); }

[[gnu::noinline]] void accumulate(long units) {
  static std::mutex mutex;
  for (long step = 0; step < 50000L * size / units; ++step) {
    const double part = fixed ? compute(units) : 0;
    const std::scoped_lock lock(mutex);
    total = fixed ? part : compute(units);
  }
}

[[gnu::noinline]] void uncontended() {
  std::mutex mutex;
  for (long step = 0; step < 5000000L * size; ++step) const std::scoped_lock lock(mutex);
}

[[gnu::noinline]] void neighbours() {
  std::vector<double> kept;
  for (long cell = 0; cell < 2000000L * size; ++cell) {
    std::vector<double> fresh;
    std::vector<double>& list = fixed ? kept : fresh;
    list.clear();
    list.reserve(300);
    list.push_back(1);
    seen = list.data();
  }
}

int main(int count, char** words) {
  if (count != 4) return 2;
  const std::string_view name = words[1];
  fixed = std::string_view(words[2]) == "fixed";
  size = static_cast<int>(std::strtol(words[3], nullptr, 10));
  if (name == "pool") on_two_threads(pool);
  if (name == "mutex") on_two_threads([] { accumulate(25000); });
  if (name == "brief") on_two_threads([] { accumulate(20); });
  if (name == "uncontended") on_two_threads(uncontended);
  if (name == "scratch") neighbours();
}
