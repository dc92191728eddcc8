// What the plug-ins that intercept calls have in common.
#pragma once

#include <initializer_list>
#include <string_view>
#include <type_traits>

#include "hpcrun-like/handler/system.hpp"
#include "hpcrun-like/plugins/support/inside_sonde.hpp"

namespace sonde::runtime {

inline constexpr Item lost_item{~0U};

// A call path that another thread may come back to.
struct Place {
  std::uint32_t profile = 0;
  Item item = lost_item;
};

// An exact metric, which is charged to the intercepted function as a whole.
inline std::uint32_t define_call_metric(const char* name, const char* event, std::uint64_t per_unit = 1) {
  return sonde_runtime_define_metric(name, event, per_unit, measurement::on_function);
}

// A stay in Sonde in which the thread adds to its profile.
class Recording {
 public:
  Recording() {
    if (inside_.thread() != nullptr && sonde_api_is_active() != 0)
      profile_ = sonde_runtime_profile_of(inside_.thread());
  }

  // False if the thread is not measured or is in Sonde already, or if measurement is switched off. None of
  // the rest may be used then.
  explicit operator bool() const { return profile_ != nullptr; }

  Item here(const void* callee) const { return sonde_runtime_here(inside_.thread(), {callee}); }
  Item innermost_region() const { return sonde_runtime_region(inside_.thread()); }
  Place place_of(Item item) const { return {sonde_runtime_profile_id(profile_), item}; }
  Item item_for(Place place) const { return sonde_runtime_link(profile_, place.profile, place.item); }

  void charge(Item item, std::uint32_t metric, std::uint64_t amount) const {
    if (amount != 0) sonde_runtime_charge(profile_, item, metric, amount);
  }
  std::uint64_t* counter(Item item, std::uint32_t metric) const {
    return sonde_runtime_counter(profile_, item, metric);
  }

  template <class Notes>
  Notes* notes_on(Item item) const {
    static_assert(sizeof(Notes) <= 120);
    return static_cast<Notes*>(sonde_runtime_notes_on(profile_, item));
  }

  // A `Row` is a struct of the table's numbers, in order. Each of `texts` ends with a NUL.
  template <class Row>
  Row* add_row(std::uint32_t table, const Row& row, std::string_view texts = {}) const {
    return reinterpret_cast<Row*>(sonde_runtime_add_row(profile_, table,
                                                        reinterpret_cast<const std::uint64_t*>(&row),
                                                        numbers_in<Row>(), texts.data(), texts.size()));
  }
  template <class Row>
  Row* find_row(std::uint32_t table, std::initializer_list<std::uint64_t> keys,
                std::string_view texts = {}) const {
    return reinterpret_cast<Row*>(sonde_runtime_find_row(profile_, table, keys.begin(), keys.size(),
                                                         numbers_in<Row>(), texts.data(), texts.size()));
  }

 private:
  template <class Row>
  static constexpr std::size_t numbers_in() {
    static_assert(std::has_unique_object_representations_v<Row>);
    return sizeof(Row) / sizeof(std::uint64_t);
  }

  InsideSonde inside_;
  Profile* profile_ = nullptr;
};

constexpr std::uint64_t as_number(Item item) { return static_cast<std::uint32_t>(item); }

}  // namespace sonde::runtime
