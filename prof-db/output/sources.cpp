#include <algorithm>
#include <optional>
#include <set>

#include "common/files.hpp"
#include "prof-db/output/writers.hpp"
#include "prof-db/relocation.hpp"
#include "prof-db/support/file_queries.hpp"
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

// A file that -R or -I found was probably copied there, so its time says nothing.
void warn_of_edits(const Sources& sources, const Collection& collection, Log& log) {
  std::uint64_t measured_ns = 0;
  for (const FileFacts& file : collection.files)
    measured_ns = std::max(measured_ns, file.process.status.updated_ns);
  std::vector<std::string> edited;
  for (const auto& [file, place] : sources) {
    if (measured_ns != 0 && place.is_copied && place.path == fs::path(file).lexically_normal() &&
        modified_ns(file) > measured_ns)
      edited.push_back(place.path);
  }
  if (edited.size() == 1) log.warn(edited.front() + " is newer than the run, so its lines may have moved");
  if (edited.size() > 1)
    log.warn(std::to_string(edited.size()) + " source files, such as " + edited.front() +
             ", are newer than the run, so their lines may have moved");
}

}  // namespace

Sources copy_sources(const Job& job, const Collection& collection, const ContextTree& tree) {
  Sources sources;
  for (const Label& label : tree.labels) sources.try_emplace(label.file);
  Copier copier(job);
  for (auto& [file, place] : sources)
    place = file.empty() ? SourcePlace{"<unknown file>"} : copier.place_of(file);
  warn_of_edits(sources, collection, job.log);
  return sources;
}

}  // namespace sonde::prof
