#include "common/error.hpp"
#include "hpcrun-like/launcher/launch.hpp"

int main(int argc, char** argv) {
  using namespace sonde::launcher;
  return sonde::run_main([&] { return launch(parse_options(sonde::Command(argv + 1, argv + argc))); });
}
