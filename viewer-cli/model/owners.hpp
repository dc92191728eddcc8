#pragma once

// Whose code a frame is, as far as its name and its paths tell. To teach every view and finding a new
// library, add it to the table in owners.cpp. What the table leaves open is settled in own_code.hpp.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "viewer-cli/model/call_tree.hpp"

namespace sonde::viewer {

void assign_owners(std::span<Site> sites);
// By its path alone.
Owner owner_of_module(std::string_view module);

// "numpy", for its scripts and its extensions. Empty for what lies in no installed package.
std::string_view python_package_of(const Site& site);
// What a person calls the library that holds a frame: "libz", "numpy", "json", "Eigen". It may be empty.
std::string_view library_of(const Site& site);

// Where binaries lie that were installed, and not built by the user.
class InstalledPaths {
 public:
  // An environment, such as conda's, is known by the Python that the sites were run with.
  explicit InstalledPaths(std::span<const Site> sites);

  bool contains(std::string_view binary) const;

 private:
  std::vector<std::string> environments_;
};

}  // namespace sonde::viewer
