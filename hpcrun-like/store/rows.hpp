// Rows of the tables that the runtime itself fills. Plug-ins have runtime/plugin_api.hpp.
#pragma once

#include "common/schema/rows.hpp"
#include "hpcrun-like/store/profile.hpp"

namespace sonde::runtime {

// The profile's one row whose first numbers are `keys`, or null. Each of `texts` ends with a NUL.
template <class Row>
Row* row_with_keys(Profile& profile, std::initializer_list<std::uint64_t> keys, std::string_view texts = {}) {
  static constinit std::atomic<std::uint32_t> table = no_id;
  if (table == no_id) table = define_table(Row::table, schema::columns_of<Row>.data());
  return reinterpret_cast<Row*>(profile.find_row(table, keys, Row::number_names.size(), texts));
}

template <class Row>
Row* row_with_key(Profile& profile, std::uint64_t key, std::string_view texts = {}) {
  return row_with_keys<Row>(profile, {key}, texts);
}

template <class Row>
Row* row_at(Profile& profile, Item context) {
  return row_with_key<Row>(profile, static_cast<std::uint32_t>(context));
}

}  // namespace sonde::runtime
