#include "driver/profile.hpp"

#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "common/error.hpp"
#include "common/text.hpp"
#include "driver/profile_options.hpp"
#include "driver/remote.hpp"

namespace sonde::driver {
namespace {

namespace fs = std::filesystem;

struct Places {
  fs::path measurements;
  fs::path database;
};

bool is_taken(const fs::path& path) {
  std::error_code error;
  return fs::exists(fs::symlink_status(path, error));
}

// Beside the measurements, by the name that `sonde prof` would choose; or among them, if only there is room.
fs::path database_for(const fs::path& measurements) {
  constexpr std::string_view measured = "-measurements";
  const fs::path directory = (measurements / "").parent_path();
  const fs::path parent = fs::absolute(directory).parent_path();
  std::string name = directory.filename();
  if (name.empty() || name == "." || name == ".." || (is_taken(parent) && access(parent.c_str(), W_OK) != 0))
    return directory / "database";
  const std::size_t at = name.rfind(measured);
  return directory.parent_path() /
         (at == name.npos ? name + "-database" : name.replace(at, measured.size(), "-database"));
}

// Default names get a number, so an earlier result is neither replaced nor added to.
Places choose_places(const ProfileOptions& options) {
  if (!options.database.empty()) {
    if (is_taken(options.database))
      throw Error(options.database + " exists; choose another name with --database");
    const fs::path parent = fs::absolute(fs::path(options.database) / "").parent_path().parent_path();
    if (!fs::is_directory(parent))
      throw Error("the database cannot go into " + parent.string() + ", which is no directory");
  }
  const std::string stem = "sonde-" + fs::path(options.program.front()).filename().string();
  // With --remote, -o names a place on the other machine.
  const fs::path database = options.measurements.empty() || !options.remote.empty()
                                ? fs::path(stem + "-database")
                                : database_for(options.measurements);
  for (unsigned number = 1;; ++number) {
    const std::string suffix = number > 1 ? "-" + std::to_string(number) : "";
    Places places{options.measurements, options.database};
    if (places.measurements.empty())
      places.measurements = std::string(stem).append("-measurements").append(suffix);
    if (places.database.empty()) places.database = database.string() + suffix;
    if (!is_taken(places.database) && (!options.measurements.empty() || !is_taken(places.measurements)))
      return places;
  }
}

Command measuring_command(const ProfileOptions& options, const Arguments& more_options) {
  Command command{front_command(), "run"};
  for (const Arguments& words : {options.run_options, more_options, Arguments{"--"}, options.program}) {
    command.insert(command.end(), words.begin(), words.end());
  }
  return command;
}

Command launched(const ProfileOptions& options, Command command) {
  if (!options.ranks.empty()) command.insert(command.begin(), {"-n", options.ranks});
  if (!options.launcher.empty()) {
    command.insert(command.begin(), {"/bin/sh", "-c", "exec env " + options.launcher + " \"$@\"", "sonde"});
  } else if (!options.ranks.empty()) {
    command.insert(command.begin(), "mpirun");
  }
  return command;
}

std::size_t count_process_files(const fs::path& measurements) {
  std::size_t count = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(measurements, error), end; entry != end;
       entry.increment(error)) {
    count += entry->path().extension() == ".sonde" ? 1 : 0;
  }
  return count;
}

// Returns the job's status.
int measure(const ProfileOptions& options, const Places& places) {
  const std::size_t earlier = count_process_files(places.measurements);
  const int status = supervise_command(
      launched(options, measuring_command(options, {"-o", fs::absolute(places.measurements)})));
  if (count_process_files(places.measurements) == earlier) {
    throw Error("the job ended with status " + std::to_string(status) + " before anything was measured");
  }
  if (status != 0) warn("the job ended with status " + std::to_string(status));
  return status;
}

// A name that starts with a dash must not be taken for an option.
std::string as_argument(const fs::path& path) {
  return (path.string().starts_with('-') ? "./" : "") + path.string();
}

bool build_database(const Places& places) {
  if (run_command(
          {prepare_builder(), as_argument(places.measurements), "-o", as_argument(places.database)}) == 0)
    return true;
  inform("the measurements are kept in " + places.measurements.string());
  return false;
}

int run_report(const fs::path& database, const Arguments& options) {
  Command command = viewer_command("report");
  command.push_back(as_argument(database));
  command.insert(command.end(), options.begin(), options.end());
  return run_command(command);
}

// With --output the report is only saved, and with --copy it is printed too.
int save_report(const fs::path& database, const char* option) {
  const fs::path file = database / "report.txt";
  const int status = run_report(database, {option, as_argument(file)});
  // By this time, `sonde prof --force` tells it from a report that the user has saved.
  if (is_taken(file)) fs::last_write_time(file, fs::last_write_time(database / "sonde.db"));
  return status;
}

int conclude(const fs::path& database, int job_status, int report_status) {
  inform("explore it with: sonde view " + shell_quoted(as_argument(database)));
  return job_status != 0 ? job_status : report_status;
}

}  // namespace

int run_profile(std::string_view /*name*/, const Arguments& arguments) {
  const ProfileOptions options = parse_profile_options(arguments);
  if (options.answer) return std::fputs(options.answer->c_str(), stdout) < 0 ? 1 : 0;
  const Places places = choose_places(options);
  if (!options.remote.empty()) {
    const std::optional<int> status = profile_remotely(options, places.database);
    return status ? conclude(places.database, *status, run_report(places.database, {})) : 1;
  }
  // A mistake is reported once, and not by every rank. Another launcher's nodes may differ from this one.
  if (options.launcher.empty() && run_command(measuring_command(options, {"--check"})) != 0) return 1;
  const int status = measure(options, places);
  if (!build_database(places)) return status != 0 ? status : 1;
  if (options.send_marker.empty())
    return conclude(places.database, status, save_report(places.database, "--copy"));
  if (save_report(places.database, "--output") != 0) return status != 0 ? status : 1;
  send_database(places.database, options.send_marker, status);
}

}  // namespace sonde::driver
