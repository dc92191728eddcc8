// Reading a site's directory. A job's database is built once, in passing, and its summary stays in its
// folder.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "viewer-cli/jobs/job.hpp"

namespace sonde::viewer {

struct JobQuery {
  std::filesystem::path directory;
  std::string converter;
  std::optional<uid_t> user;
  std::int64_t since_ns = 0;
  unsigned threads = 1;
};

struct ListedJob {
  uid_t uid = 0;
  std::string user;
  std::filesystem::path path;
  JobSummary summary;
};

struct SiteJobs {
  std::vector<ListedJob> jobs;
  std::vector<std::string> warnings;
};

// The caller must have no other threads.
SiteJobs read_site(const JobQuery& query);

}  // namespace sonde::viewer
