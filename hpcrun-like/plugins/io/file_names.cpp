#include "hpcrun-like/plugins/io/file_names.hpp"

#include "common/schema/io.hpp"

namespace sonde::runtime::io {
namespace {

constexpr std::uint32_t most_directories = 128, most_in_directory = 48, most_in_series = 16;
constexpr std::size_t room_for_busy = 192;

// Each has a `*` at its start or at its end.
constexpr std::string_view system_groups[] = {"/proc/*",      "/sys/*", "*.pyc",  "*.py", "/usr/lib*",
                                              "/usr/share/*", "/lib*",  "/etc/*", "*.so"};
constexpr std::size_t room_for_fixed = std::size(system_groups) + 16;  // with what races waste

bool is_in(std::string_view group, std::string_view path) {
  return group.starts_with('*') ? path.ends_with(group.substr(1))
                                : path.starts_with(group.substr(0, group.size() - 1));
}

std::string_view last_letters(std::string_view text, std::size_t most) {
  text.remove_prefix(text.size() - std::min(text.size(), most));
  return text;
}

}  // namespace

FileId FileNames::find(std::uint64_t hash) const {
  for (std::size_t place = hash >> 32;; ++place) {
    const FileId id = index_[place % std::size(index_)];
    if (id == FileId::none || entry(id).hash == hash) return id;
  }
}

FileId FileNames::find_or_add(std::string_view name, bool is_group, std::size_t limit) {
  const std::uint64_t hash = hash_text(name);
  if (const FileId known = find(hash); known != FileId::none) return known;
  std::uint32_t count = count_;
  do {
    if (count + 1 >= limit) return FileId::none;
  } while (!count_.compare_exchange_weak(count, count + 1));
  const auto id = static_cast<FileId>(count + 1);
  Entry& added = entries_[count + 1];
  added.hash = hash;
  added.is_group = is_group;
  added.name.assign(name);
  for (std::size_t place = hash >> 32;; ++place) {
    FileId occupant = FileId::none;
    if (index_[place % std::size(index_)].compare_exchange_strong(occupant, id)) return id;
    if (entry(occupant).hash == hash) return occupant;
  }
}

FileId FileNames::admit(std::string_view path) {
  for (const std::string_view group : system_groups) {
    if (is_in(group, path)) return find_or_add(group, true, capacity);
  }
  FileId group = find_or_add(schema::io::other_files, true, capacity);
  if (group == FileId::none) return group;
  // False if the group that it has come to has no room for `member`.
  const auto descend = [&](std::string_view member, std::uint32_t most_members) {
    FileId id = find(hash_text(member));
    std::atomic<std::uint32_t>& members = entries_[static_cast<std::size_t>(group)].members;
    if (id == FileId::none && members < most_members) {
      ++members;
      id = find_or_add(member, member != path, capacity - room_for_fixed - room_for_busy);
    }
    if (id != FileId::none) group = id;
    return id != FileId::none;
  };
  char letters[longest_name + 1];
  std::size_t size = 0;
  const auto spell = [&] {
    size = 0;
    schema::io::spell_series(path, [&](char letter) { letters[size++] = letter; });
    return std::string_view(letters, size);
  };
  const std::size_t base = spell().rfind('/') + 1;
  letters[base] = '*';
  if (descend({letters, base + 1}, most_directories) && descend(spell(), most_in_directory) &&
      is_group(group))
    descend(path, most_in_series);
  return group;
}

bool FileNames::has_become_busy(std::uint64_t hash) {
  std::atomic<Uses>& slot = recent_[(hash >> 32) % std::size(recent_)];
  const Uses before = slot.load(std::memory_order_relaxed);
  const auto check = static_cast<std::uint32_t>(hash);
  const Uses now{check, before.check == check ? before.count + 1 : 1};
  slot.store(now, std::memory_order_relaxed);
  return now.count >= uses_when_busy();
}

FileId FileNames::id_of(std::string_view path) {
  path = last_letters(path, longest_name - 1);
  const std::uint64_t hash = hash_text(path);
  if (const FileId known = find(hash); known != FileId::none) return known;
  if (path == schema::io::other_files) return find_or_add(path, true, capacity);
  return path.starts_with('<') || has_become_busy(hash) ? id_of_busy(path) : admit(path);
}

FileId FileNames::id_of_busy(std::string_view path) {
  path = last_letters(path, longest_name - 1);
  const std::uint32_t before = count_;
  const FileId id = find_or_add(path, false, capacity - room_for_fixed);
  if (static_cast<std::uint32_t>(id) > before) ++busy_count_;
  return id != FileId::none ? id : admit(path);
}

std::uint32_t FileNames::uses_when_busy() const {
  constexpr std::uint32_t at_first = 64, files_for_each_doubling = 12, most_doublings = 20;
  return at_first << std::min(busy_count_.load(std::memory_order_relaxed) / files_for_each_doubling,
                              most_doublings);
}

}  // namespace sonde::runtime::io
