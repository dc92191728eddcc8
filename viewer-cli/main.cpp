#include "common/error.hpp"
#include "viewer-cli/commands/commands.hpp"

int main(int argc, char** argv) {
  return sonde::run_main([&] { return sonde::viewer::dispatch({argv + 1, argv + argc}); });
}
