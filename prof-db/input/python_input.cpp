// One file of cProfile's or pyinstrument's, known by its content since both tools take any name.

#include "common/error.hpp"
#include "prof-db/input/python_profiles.hpp"
#include "prof-db/input/readers.hpp"
#include "prof-db/support/file_queries.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

class PythonInput : public Input {
 public:
  PythonInput(const fs::path& file, const char* tool, Measurement (*reader)(Bytes)) : Input(file) {
    try {
      const MappedFile mapped(file);
      content_ = reader(mapped.bytes());
      identity_ = stable_hash(as_text(mapped.bytes()));
    } catch (const std::bad_alloc&) {
      throw Error("cannot read " + file.string() + ": there is not enough memory");
    } catch (const Error& error) {
      throw Error("cannot read " + file.string() + " as a profile of " + tool + "'s: " + error.what());
    }
    content_.process.program = file.filename();
    content_.profiles.front().facts.identifiers = {{IdKind::node, Numbering::within_run, 0, 0},
                                                   logical_id(IdKind::rank, 0),
                                                   logical_id(IdKind::thread, 0)};
  }

  std::vector<fs::path> files() const override { return {path()}; }
  Survey survey(const fs::path& /*file*/) const override {
    return {.program = content_.process.program, .identity = identity_};
  }
  Measurement read(const fs::path& /*file*/, bool /*with_traces*/) const override { return content_; }
  std::uint64_t measured_ns() const override { return modified_ns(path()); }

 private:
  Measurement content_;
  std::uint64_t identity_ = 0;
};

// A dictionary that is empty or starts with a tuple. A tag's top bit is a flag.
bool looks_marshalled(std::string_view start) {
  return start.size() >= 2 && (start[0] & 0x7f) == '{' &&
         std::string_view("()0").find(start[1] & 0x7f) != start.npos;
}

bool looks_like_json(std::string_view start) {
  constexpr std::string_view blanks_and_marks(" \t\r\n\0\xef\xbb\xbf\xfe\xff", 10);
  const std::size_t first = start.find_first_not_of(blanks_and_marks);
  return first != start.npos && start[first] == '{';
}

}  // namespace

std::unique_ptr<Input> open_python(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return nullptr;
  const MappedFile file(path);
  const std::string_view text = as_text(file.bytes());
  if (text.empty())
    throw Error(path.string() + " is empty; did the program end before the profile was written?");
  const bool is_json = !looks_marshalled(text) && (looks_like_json(text) || path.extension() == ".json");
  if (is_json) return std::make_unique<PythonInput>(path, "pyinstrument", read_pyinstrument);
  if (looks_marshalled(text)) return std::make_unique<PythonInput>(path, "cProfile", read_pstats);
  if (path.extension() == ".prof" || path.extension() == ".pstats") {
    throw Error(path.string() +
                " is not cProfile's binary format; write that with: python -m cProfile -o FILE");
  }
  return nullptr;
}

}  // namespace sonde::prof
