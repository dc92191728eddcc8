#include "prof-db/output/staging.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/access.hpp"
#include "common/error.hpp"
#include "common/files.hpp"
#include "common/output_file.hpp"
#include "prof-db/output/own_files.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

constexpr char last_part[] = "meta.db";  // readers take it for the sign of a database

bool is_taken(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

bool is_real_directory(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(fs::symlink_status(path, ignored));
}

bool holds_nothing(const fs::path& directory) {
  std::error_code error;
  const fs::directory_iterator entries(directory, error);
  return !error && std::all_of(begin(entries), end(entries), is_temporary_name);
}

// Renames that are undone, last first, unless they all succeed.
class Moves {
 public:
  Moves() = default;
  Moves(const Moves&) = delete;
  Moves& operator=(const Moves&) = delete;
  ~Moves() {
    for (; !done_.empty(); done_.pop_back()) rename(done_.back().second.c_str(), done_.back().first.c_str());
  }

  void add(const fs::path& from, const fs::path& to) {
    if (rename(from.c_str(), to.c_str()) != 0)
      throw system_error("cannot move " + from.string() + " to " + to.string(), errno);
    done_.emplace_back(from, to);
  }

  void keep() { done_.clear(); }

 private:
  std::vector<std::pair<fs::path, fs::path>> done_;
};

// Brings a finished database into a folder that exists.
class Exchange {
 public:
  Exchange(fs::path fresh, fs::path output, fs::path discarded)
      : fresh_(std::move(fresh)), output_(std::move(output)), discarded_(std::move(discarded)) {}

  std::vector<std::string> run() {
    const std::vector<fs::path> old_files = own_files(output_);
    for (const fs::path& file : old_files) discard(file);
    move_children({});
    moves_.keep();
    for (const fs::path& file : old_files) {
      fs::path folder = file.parent_path();
      while (!folder.empty() && rmdir((output_ / folder).c_str()) == 0) folder = folder.parent_path();
    }
    return warnings_;
  }

 private:
  // A source's copy may be as private as its original demands, and is never opened up.
  void discard(const fs::path& file) {
    const fs::path successor = fresh_ / file, old = output_ / file;
    if (fs::is_regular_file(successor)) {
      const fs::perms allowed = fs::status(successor).permissions();
      if (*file.begin() != "src" || (allowed & fs::perms::others_read) != fs::perms::none) {
        inherit_access(successor, old);
      } else if ((fs::status(old).permissions() & fs::perms::group_read) == fs::perms::none) {
        restrict_to(successor, {});
      }
    }
    moves_.add(old, discarded_ / std::to_string(discarded_count_++));
  }

  void move_children(const fs::path& folder) {
    std::vector<fs::path> children;
    for (const auto& entry : fs::directory_iterator(fresh_ / folder))
      children.push_back(folder / entry.path().filename());
    std::partition(children.begin(), children.end(), [](const fs::path& name) { return name != last_part; });
    for (const fs::path& child : children) {
      if (is_real_directory(fresh_ / child) && is_real_directory(output_ / child)) {
        move_children(child);
        continue;
      }
      if (is_taken(output_ / child)) make_way(child);
      moves_.add(fresh_ / child, output_ / child);
    }
  }

  void make_way(const fs::path& name) {
    const fs::path old = output_ / name, fresh = fresh_ / name;
    const bool is_same = fs::is_regular_file(fs::symlink_status(old)) && fs::is_regular_file(fresh) &&
                         fs::file_size(old) == fs::file_size(fresh) && read_file(old) == read_file(fresh);
    if (is_same) return discard(name);
    fs::path kept = old.native() + ".kept";
    for (unsigned number = 2; is_taken(kept); ++number)
      kept = old.native() + ".kept-" + std::to_string(number);
    moves_.add(old, kept);
    warnings_.push_back(old.string() + " was not as Sonde wrote it, so it is kept as " +
                        kept.filename().string());
  }

  fs::path fresh_, output_, discarded_;
  std::size_t discarded_count_ = 0;
  Moves moves_;
  std::vector<std::string> warnings_;
};

}  // namespace

Staging::Staging(const fs::path& output, Existing existing)
    : shown_(output), output_(follow_links(output)), existing_(existing) {
  if (!output_.has_filename()) output_ = output_.parent_path();
  check_output();
  std::error_code ignored;
  fs::create_directories(output_.parent_path(), ignored);
  // The folder may be a mount point, or the only place where this user can write.
  scratch_.emplace(is_taken(output_) ? output_ / "database" : output_);
  make_directories(scratch(), database().filename());
}

void Staging::check_output() const {
  if (!is_taken(output_) || holds_nothing(output_)) return;
  if (!is_own_database(output_))
    throw Error(shown_.string() +
                " exists and is not a database that Sonde wrote, so it is never replaced; " +
                "choose another name with -o");
  if (existing_ == Existing::refuse)
    throw Error("the database " + shown_.string() +
                " exists; replace it with --force, or choose another name with -o");
  if ((fs::status(output_).permissions() & fs::perms::owner_write) == fs::perms::none)
    throw Error("the database " + shown_.string() +
                " is read-only; make it writable, or choose another name with -o");
}

std::vector<std::string> Staging::commit() {
  std::vector<std::string> warnings;
  without_interruption([&] {
    if (!is_taken(output_) && rename(database().c_str(), output_.c_str()) == 0) return;
    check_output();
    make_directories(scratch(), "discarded");
    warnings = Exchange(database(), output_, *scratch_ / "discarded").run();
  });
  return warnings;
}

void make_directories(const fs::path& base, const fs::path& relative) {
  fs::path path = base;
  for (const fs::path& part : relative) {
    path /= part;
    if (mkdir(path.c_str(), 0777) != 0 && errno != EEXIST)
      throw system_error("cannot create " + path.string(), errno);
  }
}

}  // namespace sonde::prof
