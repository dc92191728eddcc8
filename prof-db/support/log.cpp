#include "prof-db/support/log.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <utility>

#include "common/error.hpp"

namespace sonde::prof {
namespace {

constexpr std::size_t most_shown = 20;

}  // namespace

void Log::warn(std::string message) {
  if (verbosity_ > 0 || (verbosity_ == 0 && warnings_.size() < most_shown)) sonde::warn(message);
  warnings_.push_back(std::move(message));
}

void Log::inform(std::string_view message) const {
  if (verbosity_ >= 0) sonde::inform(message);
}

void Log::step_done(std::string_view step) {
  if (verbosity_ <= 0) return;
  const auto now = std::chrono::steady_clock::now();
  const std::chrono::duration<double> time = now - std::exchange(step_start_, now);
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  inform(fmt::format("{:8.3f} s {:6} MB at most  {}", time.count(), usage.ru_maxrss / 1024, step));
}

void Log::finish() const {
  if (verbosity_ == 0 && warnings_.size() > most_shown)
    sonde::warn(
        fmt::format("{} more warnings are not shown; -v shows them all", warnings_.size() - most_shown));
}

}  // namespace sonde::prof
