#pragma once

// The time of Python's interpreter. Its own frames are left out of call paths, so that is the time of the
// Python lines themselves, without the native code that they call.

#include <vector>

#include "viewer-cli/model/analysis.hpp"

namespace sonde::viewer {

// Also "<frozen os>" and "<string>".
inline bool is_python(const Site& site) {
  return site.module.empty() && (site.file.ends_with(".py") || site.file.starts_with('<'));
}

inline bool imports(const Site& site) { return site.name == "_find_and_load" && is_python(site); }

// Numba, where it has no code to load.
inline bool compiles(const Site& site) {
  return site.name.ends_with("_compile_core") && site.file.ends_with("numba/core/dispatcher.py");
}

// False for a run with no Python, and for a free-threaded interpreter, such as python3.13t.
bool needs_gil(const Analysis& analysis);

// Of the main metric, at each node itself.
std::vector<double> interpreted_costs(const Analysis& analysis);

// Its share of the subtrees at `tops`.
double interpreted_share(const Analysis& analysis, const std::vector<Node>& tops);

}  // namespace sonde::viewer
