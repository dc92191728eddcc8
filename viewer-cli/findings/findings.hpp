#pragma once

// What to fix, ranked by the seconds that fixing it could take off the run. Findings about memory come last.

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

// Lost time that something else may be the cause of. Hot code and blocked time have a place, and only a cause
// at that place absorbs them.
enum class Symptom : std::uint8_t {
  none,
  time_in_mpi,
  wait_in_mpi_call,
  late_ranks,     // by the replay of their calls
  uneven_totals,  // of the ranks, which tell less
  idle_threads,
  hot_code,
  blocked_time
};

class Symptoms {
 public:
  constexpr Symptoms() = default;
  constexpr Symptoms(std::initializer_list<Symptom> symptoms) {
    for (const Symptom symptom : symptoms) bits_ |= std::uint64_t{1} << index_of(symptom);
  }
  constexpr bool contains(Symptom symptom) const { return (bits_ >> index_of(symptom) & 1) != 0; }

 private:
  std::uint64_t bits_ = 0;
};

// Each finder declares its own kinds, and knows nothing of the others' findings.
struct FindingKind {
  std::string_view name;
  Symptom symptom = Symptom::none;  // that it reports
  Symptoms explains;                // its seconds are a part of these
  Symptoms replaces;                // it tells of the same time, more exactly
  Symptoms inflates;                // a share of each follows from it
  std::size_t most = SIZE_MAX;      // that are reported
  bool is_about_memory = false;
  bool has_saving = true;   // if not, its seconds are only the time that is spent there
  bool moves_work = false;  // its remedy only hands its function's work to other threads

  bool operator==(const FindingKind& other) const { return name == other.name; }
  // It makes some of the host's code shorter, whether that computes or is blocked.
  bool is_about_code() const {
    return std::ranges::any_of(std::array{Symptom::hot_code, Symptom::blocked_time}, [&](Symptom some) {
      return symptom == some || explains.contains(some) || replaces.contains(some);
    });
  }
};

// The seconds of the findings that explain a symptom.
struct Causes {
  double sum = 0;
  double largest = 0;
};

struct Finding {
  FindingKind kind;
  double seconds = 0;
  std::string headline;
  std::string detail;          // the evidence
  std::string remedy;          // a flag, a variable, a launcher's option or a change to the code
  SiteId site = SiteId::root;  // the function or the loop to look at
  SiteId function = SiteId::root;
  std::vector<std::uint32_t> ranks;  // that cause it
  double bytes = 0;                  // in place of seconds, if it is about memory
  std::vector<SiteId> absorbs;       // the places of its symptoms, beside its own site
  double inflation = 0;              // the share of the symptoms that it inflates
  // Of a symptom: rewrites it to what its causes leave, and returns whether anything is left. Without this it
  // goes if they explain half of it.
  std::function<bool(Finding&, const Causes&)> remainder;
};

// Lets causes absorb their symptoms, drops savings below `least_saving`, and puts the largest first. The
// result does not depend on the order in which finders ran, but for ties.
std::vector<Finding> ranked(const std::vector<Finding>& found, double least_saving);

// The main metric if it is a clock that can be turned into seconds, or else the experiment's clock if that
// can. Of the parts of wall time, it is the one on a CPU.
std::optional<std::size_t> clock_for_findings(const Analysis& analysis);

// They follow the choice of ranks and threads, but always use the clock and the whole tree.
std::vector<Finding> find_problems(const Analysis& analysis);

}  // namespace sonde::viewer
