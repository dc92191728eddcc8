// A tree of frames under `root_frame`, each with its inclusive `time`.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common/error.hpp"
#include "prof-db/input/python_profiles.hpp"
#include "prof-db/support/interner.hpp"

namespace sonde::prof {
namespace {

using Json = nlohmann::json;

// Windows PowerShell saves a program's output as UTF-16, which the parser takes as wide characters.
Json parse(Bytes file) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(file.data());
  const unsigned mark = file.size() >= 2 ? bytes[0] << 8 | bytes[1] : 0;
  try {
    if (mark != 0xfffe && mark != 0xfeff) return Json::parse(bytes, bytes + file.size());
    const unsigned high = mark == 0xfffe ? 1 : 0;
    std::u16string letters;
    for (std::size_t at = 2; at + 1 < file.size(); at += 2) {
      letters += static_cast<char16_t>(bytes[at + high] << 8 | bytes[at + 1 - high]);
    }
    return Json::parse(letters);
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    throw Error(fmt::format("it is not valid JSON: {:.200}", what.substr(what.find("] ") + 2)));
  }
}

// Null stands for a key that is not there.
const Json& member(const Json& object, const char* key) {
  static const Json nothing;
  const auto found = object.find(key);
  return found != object.end() ? *found : nothing;
}

std::string text_of(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_null() && !value.is_string()) throw Error(fmt::format("a `{}` in it is not a string", key));
  return value.is_null() ? "" : value.get<std::string>();
}

double number_of(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (value.is_null()) return 0;
  if (!value.is_number() || !(value.get<double>() >= 0 && value.get<double>() <= most_seconds)) {
    throw Error(fmt::format("a `{}` in it is {:.40}, where a number of at least 0 belongs", key,
                            value.is_primitive() ? value.dump() : value.type_name()));
  }
  return value.get<double>();
}

double seconds_of(const Json& frame) {
  for (const char* key : {"function", "time"}) {
    if (member(frame, key).is_null()) throw Error(fmt::format("a frame in it has no `{}`", key));
  }
  return number_of(frame, "time");
}

Label label_of(const Json& frame) {
  Label label{.name = text_of(frame, "function"),
              .file = text_of(frame, "file_path"),
              .line = static_cast<std::uint32_t>(std::min<double>(number_of(frame, "line_no"), UINT32_MAX))};
  if (label.name.empty()) label.name = "<unnamed>";
  if (const std::string owner = text_of(frame, "class_name"); !owner.empty())
    label.name.insert(0, owner + ".");
  if (label.file.empty()) label.file = text_of(frame, "file_path_short");
  if (label.file == "<built-in>") label.file.clear();
  return label;
}

void read_tree(const Json& root, Interner<Label>& labels, Profile& profile) {
  constexpr double rounding = 1e-3;  // of one time, in the coarsest files
  profile.frames.push_back({.reference = labels.add(entry_label(EntryType::main_thread))});
  std::vector<std::pair<const Json*, std::uint32_t>> waiting{{&root, 1}};
  while (!waiting.empty()) {
    const auto [frame, parent] = waiting.back();
    waiting.pop_back();
    const auto number = static_cast<std::uint32_t>(profile.frames.size());
    double own = seconds_of(*frame);
    const Label label = label_of(*frame);
    profile.frames.push_back({.parent = parent, .reference = labels.add(label)});
    const Json& children = member(*frame, "children");
    if (!children.is_null() && !children.is_array()) throw Error("a `children` in it is not a list");
    for (const Json& child : children) {
      const double seconds = seconds_of(child);
      if (text_of(child, "function") == "[self]") continue;
      own -= seconds;
      waiting.emplace_back(&child, number);
    }
    if (own < -rounding * static_cast<double>(children.size())) {
      throw Error(fmt::format("the frame {:.80} takes less time than its children", label.name));
    }
    if (own > 1e-12) profile.values.push_back({.frame = number, .amount = own});
  }
}

}  // namespace

Measurement read_pyinstrument(Bytes file) {
  const Json document = parse(file);
  if (document.contains("frame_records")) {
    throw Error("it is a saved session; convert it with: pyinstrument --load FILE -r json -o profile.json");
  }
  if (!document.contains("root_frame"))
    throw Error("it is JSON with no `root_frame`, so it is not pyinstrument's");
  if (document["root_frame"].is_null()) throw Error("it has no samples; the program was too short");

  Measurement result{
      .metrics = {{.name = python_clock,
                   .description = "Time, as pyinstrument sampled it",
                   .sampled = true,
                   .samples = static_cast<std::uint64_t>(number_of(document, "sample_count"))}}};
  Interner<Label> labels;
  read_tree(document["root_frame"], labels, result.profiles.emplace_back());
  result.labels = std::move(labels).release();
  return result;
}

}  // namespace sonde::prof
