// This process's place in its job, from the launcher's environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sonde::launcher {

struct Job {
  std::optional<std::uint32_t> rank;  // none for a serial program
  std::optional<std::uint32_t> local_rank;
  std::uint32_t rank_count = 0;  // 0 if the launcher does not say
  std::string name;              // the same for all ranks of one launch; may be empty
  std::string batch_id;          // of the allocation; may be empty
};

Job find_job();

}  // namespace sonde::launcher
