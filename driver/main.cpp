#include "common/error.hpp"
#include "driver/commands.hpp"

int main(int argc, char** argv) {
  return sonde::run_main([&] { return sonde::driver::dispatch(argv[0], {argv + 1, argv + argc}); });
}
