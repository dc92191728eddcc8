// Values as bytes, to pass between the ranks of one build. The bytes are trusted, and never outlive the
// build. A structure that owns memory takes part through `static auto fields(auto& self)`, which ties its
// members.
#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace sonde::prof {

template <class Value>
concept Plain = std::is_trivially_copyable_v<Value>;

template <class Value>
void pack_into(std::string& out, const Value& value) {
  if constexpr (Plain<Value>) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (requires { Value::fields(value); }) {
    std::apply([&](const auto&... field) { (pack_into(out, field), ...); }, Value::fields(value));
  } else {
    pack_into(out, value.size());
    if constexpr (Plain<typename Value::value_type>) {
      if (!value.empty())
        out.append(reinterpret_cast<const char*>(value.data()), value.size() * sizeof value[0]);
    } else {
      for (const auto& element : value) pack_into(out, element);
    }
  }
}

template <class Value>
void unpack_from(std::string_view& in, Value& value) {
  const auto take = [&](void* target, std::size_t size) {
    if (size > 0) std::memcpy(target, in.data(), size);
    in.remove_prefix(size);
  };
  if constexpr (Plain<Value>) {
    take(&value, sizeof value);
  } else if constexpr (requires { Value::fields(value); }) {
    std::apply([&](auto&... field) { (unpack_from(in, field), ...); }, Value::fields(value));
  } else {
    std::size_t size = 0;
    unpack_from(in, size);
    value.resize(size);
    if constexpr (Plain<typename Value::value_type>) {
      take(value.data(), size * sizeof value[0]);
    } else {
      for (auto& element : value) unpack_from(in, element);
    }
  }
}

template <class Value>
std::string pack(const Value& value) {
  std::string out;
  pack_into(out, value);
  return out;
}

template <class Value>
Value unpack(std::string_view in) {
  Value value{};
  unpack_from(in, value);
  return value;
}

}  // namespace sonde::prof
