#pragma once

#include <filesystem>

namespace sonde::prof {

// Makes SIGINT, SIGTERM and SIGHUP remove what is being staged before they end the process, and makes a file
// size limit an error like a full disk. Call it before any thread is started.
void clean_up_on_signals();

// A hidden directory beside the output, in which the database is built. It goes away unless it is committed.
class Staging {
 public:
  enum class Existing { refuse, replace };

  // Throws at once if something is in the way.
  Staging(const std::filesystem::path& output, Existing existing);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  std::filesystem::path database() const { return root_ / "database"; }
  std::filesystem::path scratch() const { return root_; }

  // Files that the user had put into a database that is replaced move into the new one.
  void commit();

 private:
  void check_output() const;

  std::filesystem::path shown_, output_, root_;
  Existing existing_;
};

// Like create_directories, but it cannot bring `base` back once an interrupt has removed it.
void make_directories(const std::filesystem::path& base, const std::filesystem::path& relative);

}  // namespace sonde::prof
