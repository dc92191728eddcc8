#include <cstdio>
#include <vector>

#include "common/error.hpp"
#include "hpcrun-like/site/exports.hpp"
#include "hpcrun-like/site/restart.hpp"

int main(int argc, char** argv) {
  using namespace sonde::site;
  return sonde::run_main([&] {
    const std::vector<std::string> words(argv + 1, argv + argc);
    if (!words.empty() && is_errand(words.front())) restart_program(words);
    return std::fputs(answer_auto(words).c_str(), stdout) < 0 ? 1 : 0;
  });
}
