#pragma once

// What a diagnosis comes to, in sentences.

#include "viewer-cli/findings/findings.hpp"
#include "viewer-cli/topics/hangs/groups.hpp"

namespace sonde::viewer::hangs {

Finding finding_of(const Diagnosis& job, const Deadlock& deadlock);

// Empty if no rank is late.
std::string lateness(const Diagnosis& job);

// The processes that have died, the first one first.
std::vector<const ProcessState*> deaths_in(const Diagnosis& job);
// Which went first, how and where. `deaths` is not empty.
std::string first_death(const Diagnosis& job, std::span<const ProcessState* const> deaths);

}  // namespace sonde::viewer::hangs
