#pragma once

#include <cstddef>
#include <type_traits>

namespace sonde {

// Ids are scoped enumerations, such as `enum class ModuleId : std::uint32_t {}`, so that one kind
// does not convert into another. These two cross between an id and a position in an array.
template <class Id>
  requires std::is_enum_v<Id>
constexpr std::underlying_type_t<Id> index_of(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

template <class Id>
  requires std::is_enum_v<Id>
constexpr Id id_at(std::size_t index) {
  return static_cast<Id>(index);
}

}  // namespace sonde
