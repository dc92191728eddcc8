// The names of the files that a process uses, in a table that a million of them do not fill.
//
// A file is in a series (schema::io::spell_series), a series in a directory, and a directory among all the
// other files. Each of these groups has room for some members, and stands for those that come later. So
// "out/step17.dat" counts under its own name, or else "out/step*.dat", "out/*" or "<other files>". What every
// program reads as it starts goes straight into groups such as "/sys/*". A file that proves busy gets its own
// name after all.
//
// Any thread may use it at any time. It takes no lock, and all-zero memory is valid.
#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "hpcrun-like/base/text.hpp"

namespace sonde::runtime::io {

enum class FileId : std::uint16_t { none };

class FileNames {
 public:
  static constexpr std::size_t capacity = 1024;

  // Each call counts as a use of the file.
  FileId id_of(std::string_view path);
  // For a file of a group that has been used `uses_when_busy` times.
  FileId id_of_busy(std::string_view path);
  // It rises as the room for such files runs out.
  std::uint32_t uses_when_busy() const;

  std::string_view name(FileId id) const { return entry(id).name.view(); }  // with a NUL after it
  bool is_group(FileId id) const { return entry(id).is_group; }

 private:
  static constexpr std::size_t longest_name = 231;
  using Name = Text<longest_name + 1>;

  struct Entry {
    std::uint64_t hash = 0;
    std::atomic<std::uint32_t> members;
    bool is_group = false;
    Name name;
  };

  // One word, for threads that race.
  struct Uses {
    std::uint32_t check;
    std::uint32_t count;
  };

  const Entry& entry(FileId id) const { return entries_[static_cast<std::size_t>(id)]; }
  FileId find(std::uint64_t hash) const;
  FileId find_or_add(std::string_view name, bool is_group, std::size_t limit);
  FileId admit(std::string_view path);
  bool has_become_busy(std::uint64_t hash);

  std::atomic<std::uint32_t> count_;
  std::atomic<std::uint32_t> busy_count_;
  std::atomic<FileId> index_[2 * capacity];
  std::atomic<Uses> recent_[256];
  Entry entries_[capacity];  // the first is not used
};

}  // namespace sonde::runtime::io
