#include <algorithm>
#include <optional>
#include <set>

#include "common/files.hpp"
#include "prof-db/output/writers.hpp"
#include "prof-db/support/staging.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

class Copier {
 public:
  explicit Copier(const Job& job) : job_(job) {}

  SourcePlace place_of(const std::string& file) {
    for (const auto& input : job_.inputs) {
      if (const fs::path saved = input->saved_source(file); !saved.empty() && is_source(saved))
        return copy(saved, file);
    }
    const auto found = locate_source(job_.settings, file);
    return found ? copy(*found, fs::absolute(*found)) : SourcePlace{file};
  }

 private:
  SourcePlace copy(const fs::path& from, const fs::path& shown) {
    // Below the root, no `..` is left to lead out of the database.
    const std::string path = (fs::path("/") / shown).lexically_normal();
    const fs::path relative = "src" + to_ascii(path);
    const bool fits = std::all_of(relative.begin(), relative.end(),
                                  [](const fs::path& part) { return part.native().size() <= 255; }) &&
                      relative.native().size() < 3000;
    if (!job_.settings.sources || !fits) return {shown};
    if (copied_.insert(relative).second) {
      make_directories(job_.database, relative.parent_path());
      create_file(job_.database / relative, read_file(from));
    }
    return {path, true};
  }

  const Job& job_;
  std::set<fs::path> copied_;
};

}  // namespace

Sources copy_sources(const Job& job, const ContextTree& tree) {
  Sources sources;
  for (const Label& label : tree.labels) sources.try_emplace(label.file);
  Copier copier(job);
  for (auto& [file, place] : sources)
    place = file.empty() ? SourcePlace{"<unknown file>"} : copier.place_of(file);
  return sources;
}

}  // namespace sonde::prof
