// Where -I looks for sources.
#pragma once

#include <filesystem>
#include <string>
#include <unordered_map>
#include <vector>

namespace sonde::prof {

// 2 for /a/src/main.c and /b/src/main.c.
std::size_t common_last_parts(const std::string& left, const std::string& right);

class SourceSearch {
 public:
  void add_directory(const std::filesystem::path& directory) { directories_.push_back(directory); }

  // Lists the tree once, so that a search costs the same however many folders there are.
  void add_tree(const std::filesystem::path& top);

  // The places that may hold `file`. Those whose path ends in more of its path come first.
  std::vector<std::filesystem::path> places_for(const std::filesystem::path& file) const;

 private:
  std::vector<std::filesystem::path> directories_;
  std::unordered_map<std::string, std::vector<std::string>> paths_by_name_;
};

}  // namespace sonde::prof
