#include "prof-db/merge/identities.hpp"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "prof-db/support/records.hpp"

namespace sonde::prof {
namespace {

// Names the set of profiles that agree before `position`, and have that kind of identifier there. The core is
// left out, because it says where a thread ran and not which one it is.
std::string prefix_key(const std::vector<Identifier>& tuple, std::size_t position) {
  std::string key;
  for (std::size_t index = 0; index < position; ++index) {
    if (tuple[index].kind == IdKind::core) continue;
    append_record(key, tuple[index].kind);
    append_record(key, tuple[index].logical);
  }
  append_record(key, tuple[position].kind);
  return key;
}

void number_physical_ids(std::vector<FileFacts>& files) {
  std::unordered_map<std::string, std::unordered_map<std::uint64_t, std::uint32_t>> numbers;
  for (FileFacts& file : files) {
    for (ProfileFacts& profile : file.profiles) {
      for (std::size_t position = 0; position < profile.identifiers.size(); ++position) {
        Identifier& id = profile.identifiers[position];
        if (id.numbering != Numbering::within_prefix && id.numbering != Numbering::within_run) continue;
        auto& known =
            numbers[id.numbering == Numbering::within_run ? prefix_key({id}, 0)
                                                          : prefix_key(profile.identifiers, position)];
        id.logical = known.try_emplace(id.physical, known.size()).first->second;
      }
    }
  }
}

std::string group_of(const ProfileFacts& profile) {
  return prefix_key(profile.identifiers, profile.identifiers.size() - 1);
}

std::string key_of(const ProfileFacts& profile) {
  std::string key = group_of(profile);
  append_record(key, profile.identifiers.back().logical);
  return key;
}

}  // namespace

void settle_identifiers(std::vector<FileFacts>& files) {
  number_physical_ids(files);

  std::unordered_set<std::string> taken;
  std::vector<ProfileFacts*> displaced;
  for (FileFacts& file : files) {
    const bool collides =
        std::any_of(file.profiles.begin(), file.profiles.end(),
                    [&](const ProfileFacts& profile) { return taken.contains(key_of(profile)); });
    for (ProfileFacts& profile : file.profiles) {
      if (collides || !taken.insert(key_of(profile)).second) displaced.push_back(&profile);
    }
  }
  if (displaced.empty()) return;

  std::unordered_map<std::string, std::uint32_t> highest;
  for (const FileFacts& file : files) {
    for (const ProfileFacts& profile : file.profiles) {
      if (!taken.contains(key_of(profile))) continue;
      std::uint32_t& number = highest[group_of(profile)];
      number = std::max(number, profile.identifiers.back().logical);
    }
  }
  for (ProfileFacts* profile : displaced) {
    Identifier& last = profile->identifiers.back();
    const auto [place, is_first] = highest.try_emplace(group_of(*profile), last.logical);
    if (!is_first) last = logical_id(last.kind, ++place->second);
  }
}

}  // namespace sonde::prof
