#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "common/id.hpp"
#include "structure/structure.hpp"

namespace sonde::structure {

// Fills an empty list of files, with each name once.
class FileNames {
 public:
  explicit FileNames(std::vector<std::string>& files) : files_(files) {}

  FileId add(const std::string& name) {
    const auto [entry, is_new] = ids_.try_emplace(name, id_at<FileId>(files_.size()));
    if (is_new) files_.push_back(name);
    return entry->second;
  }

 private:
  std::vector<std::string>& files_;
  std::unordered_map<std::string, FileId> ids_;
};

}  // namespace sonde::structure
