#pragma once

// What a source's text says of locks. Nothing is found where it is not at hand.

#include <map>
#include <string>
#include <vector>

#include "viewer-cli/model/experiment.hpp"

namespace sonde::viewer {

// Of OpenMP. Those with one name share a lock.
struct CriticalSection {
  std::uint32_t first = 0;  // the directive's line
  std::uint32_t last = 0;
  std::string name;
};

class Sections {
 public:
  explicit Sections(const Experiment& experiment) : experiment_(experiment) {}

  // Whether a function has taken a mutex by the time that it reaches a line.
  bool locks_before(const Site& function, const Site& line);
  // The one that holds a line, or null. Compilers may give its entry the line before or after it.
  const CriticalSection* critical_at(const Site& line, std::uint32_t slack = 0);

 private:
  struct File {
    std::vector<std::string> lines;
    std::vector<CriticalSection> criticals;
  };

  const File& file_of(const Site& site);

  const Experiment& experiment_;
  std::map<std::string_view, File> files_;
};

}  // namespace sonde::viewer
