#include "hpcrun-like/python/stack.hpp"

#include "hpcrun-like/base/system.hpp"
#include "hpcrun-like/base/utf8.hpp"
#include "hpcrun-like/python/lines.hpp"
#include "hpcrun-like/store/definitions.hpp"
#include "hpcrun-like/store/notes.hpp"

namespace sonde::python {
namespace {

using runtime::no_id;

constexpr std::uint32_t max_steps = 1 << 17;  // folded frames included; it also ends a chain that is a circle
constexpr std::size_t max_table_size = 16 << 20;
constexpr std::size_t frames_per_batch = 64;  // their blocks fit the snapshot together

std::atomic<std::uint64_t> hidden_file_hash = 0;

std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 29;
}

// A word at a time: this is done for every frame of every sample.
std::uint64_t hash_of(std::string_view text, std::uint64_t hash = 1) {
  hash = mixed(hash, text.size());
  std::uint64_t word = 0;
  for (; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    __builtin_memcpy(&word, text.data(), sizeof word);
    hash = mixed(hash, word);
  }
  for (const char letter : text) word = word << 8 | static_cast<std::uint8_t>(letter);
  return mixed(hash, word);
}

char* put_letter(std::uint32_t letter, char* next) {
  const bool stands_for_byte = letter >= 0xdc80 && letter <= 0xdcff;  // in a file name that is not UTF-8
  if (!stands_for_byte) return runtime::put_utf8(letter != 0 ? letter : '?', next);
  *next = static_cast<char>(letter);
  return next + 1;
}

std::uint32_t name_for_surplus() {
  static std::atomic<bool> noted = false;
  if (!noted.exchange(true)) {
    runtime::add_note("There were too many Python functions to name, so some are <other Python functions>.");
  }
  return runtime::define_name("<other Python functions>", "", 0);
}

}  // namespace

void hide_file(std::string_view file) { hidden_file_hash = hash_of(file); }

// A chain that breaks off ends in a frame with no code.
void Stack::follow_frames(Address address, bool fold_recursion) {
  constexpr Address reference_tags = 3;
  constexpr Address lookahead = 3 * Snapshot::block_size;
  const auto& field = layout_->frame;
  for (std::uint32_t step = 0; address != 0; ++step) {
    is_too_deep_ = step == max_steps || size_ == max_frames;
    if (is_too_deep_) return;
    if (!memory_.has(address)) {
      // From 3.11, callers' frames lie just below.
      const Address below =
          field.entry != absent ? std::min(address % runtime::least_page_size, lookahead) : 0;
      memory_.expect(address - below, below + field.position + 3 * sizeof(Address));
    }
    if (address % sizeof(Address) != 0 || memory_.bytes_at(address).empty()) {
      frames_[size_++] = {.is_entry = true};
      return;
    }
    const std::uint8_t entry = field.entry != absent ? memory_.read<std::uint8_t>(address + field.entry) : 1;
    if (!layout_->has_shims() || entry < first_shim_owner) {
      const Frame frame{.address = address,
                        .code = memory_.read(address + field.code) & ~reference_tags,
                        .position = memory_.read(address + field.position),
                        .copy = field.copy != absent ? memory_.read<std::uint32_t>(address + field.copy) : 0,
                        .is_entry = !layout_->has_shims() && entry != 0};
      const auto repeats = [&](const Frame& inner) { return inner.code == frame.code && !inner.is_entry; };
      if (fold_recursion && size_ >= 2 && repeats(frames_[size_ - 1]) && repeats(frames_[size_ - 2])) --size_;
      frames_[size_++] = frame;
    } else if (size_ > 0 && !frames_[size_ - 1].is_entry) {
      frames_[size_ - 1].is_entry = true;
      frames_[size_ - 1].shim = address;
    }
    address = memory_.read(address + field.previous);
  }
}

// Two system calls then fetch what would take four for each frame.
void Stack::expect_descriptions(std::span<const Frame> frames) {
  constexpr std::size_t usual_name = 32;
  constexpr std::size_t usual_path = 96;
  const auto& field = layout_->code;
  for (const Frame& frame : frames) memory_.expect(frame.code, field.lines + sizeof(Address));
  for (const Frame& frame : frames) {
    memory_.expect(memory_.read(frame.code + field.name), layout_->text.ascii + usual_name);
    memory_.expect(memory_.read(frame.code + field.file), layout_->text.ascii + usual_path);
    memory_.expect(memory_.read(frame.code + field.lines), Snapshot::block_size / 2);
  }
}

// The type is known by its name: a program that embeds Python may hold the copy of it that counts.
bool Stack::is_code(Address object) {
  const Address type = memory_.read(object + layout_->object.type);
  if (type == code_type_) return type != 0;
  constexpr std::uint8_t wanted[] = "code";
  ByteReader name(memory_, memory_.read(type + layout_->object.type_name()), sizeof wanted);
  if (!std::ranges::all_of(wanted, [&](std::uint8_t letter) { return name.next() == letter; })) return false;
  code_type_ = type;
  return true;
}

bool Stack::read_text(Address object, TextBuffer& buffer, std::string_view& text) {
  const auto state = memory_.read<std::uint32_t>(object + layout_->object.text_state());
  const std::size_t length = std::min(memory_.read(object + layout_->object.size()), max_letters);
  const unsigned width = state >> layout_->text.kind_bit & 7;
  if (width != 1 && width != 2 && width != 4) return false;
  const bool is_compact = (state >> layout_->text.compact_bit() & 1) != 0;
  const bool is_ascii = (state >> layout_->text.ascii_bit() & 1) != 0;
  const Address start = !is_compact ? memory_.read(object + layout_->text.wide)
                                    : object + (is_ascii ? layout_->text.ascii : layout_->text.wide);
  if (is_ascii) {
    text = {buffer, length};
    return memory_.copy(start, {buffer, length}) && text.find('\0') == text.npos;
  }
  ByteReader bytes(memory_, start, length * width);
  char* next = buffer;
  while (!bytes.at_end()) {
    std::uint32_t letter = bytes.next();
    for (unsigned byte = 1; byte < width; ++byte) letter |= std::uint32_t{bytes.next()} << 8 * byte;
    next = put_letter(letter, next);
  }
  text = {buffer, next};
  return !bytes.failed();
}

// In bytes; negative before the first instruction.
std::int64_t Stack::offset_of(const Frame& frame) {
  const auto& field = layout_->code;
  if (field.instructions == absent) {
    return std::int64_t{static_cast<std::int32_t>(frame.position)} * layout_->bytes_per_position();
  }
  const Address first =
      frame.copy == 0
          ? frame.code + field.instructions
          : memory_.read(memory_.read(frame.code + field.copies) + first_copy + frame.copy * sizeof(Address));
  return static_cast<std::int32_t>(frame.position - first);
}

// A long script's table takes microseconds to go through, so answers are kept. Their key holds the names and
// the start of the table, for the sake of new code at an old address.
const Stack::KnownPlace& Stack::place_of(const Frame& frame, std::string_view name, std::int32_t first_line) {
  constexpr std::size_t compared_bytes = 32;
  const Address table = memory_.read(frame.code + layout_->code.lines);
  const std::int64_t offset = offset_of(frame);
  const Address start = table + layout_->object.bytes();
  const std::size_t size = std::min(memory_.read(table + layout_->object.size()), max_table_size);
  std::uint64_t key = mixed(mixed(mixed(mixed(hash_of(name, file_hash_), first_line), table), size), offset);
  for (std::size_t done = 0; done < std::min(size, compared_bytes); done += sizeof(Address)) {
    key = mixed(key, memory_.read(start + done));
  }
  KnownPlace& known = known_places_[(key >> 32) % std::size(known_places_)];
  if (known.key == key) return known;
  const std::uint32_t id = runtime::define_name_sparingly(name, file_, first_line);
  if (id == no_id) return known = {key, name_for_surplus(), 0};
  return known = {key, id, line_at(layout_->line_format, {memory_, start, size}, first_line, offset)};
}

bool Stack::describe(Frame& frame) {
  const auto& field = layout_->code;
  if (!is_code(frame.code)) return false;
  const auto first_line = std::max(memory_.read<std::int32_t>(frame.code + field.first_line), 0);
  const Address name_object = memory_.read(frame.code + field.name);
  if (const Address file = memory_.read(frame.code + field.file); file != file_object_) {
    file_object_ = read_text(file, file_buffer_, file_) ? file : 0;
    file_hash_ = hash_of(file_);
  }
  std::string_view name;
  if (file_object_ == 0 || !read_text(name_object, name_buffer_, name)) return false;
  // From 3.13, the interpreter returns from `__init__` through a frame of its own, which tracebacks leave
  // out.
  const bool is_internal = first_line == 0 && name == file_;
  frame.is_shown = !is_internal && file_hash_ != hidden_file_hash.load(std::memory_order_relaxed);
  if (frame.is_shown) {
    const KnownPlace& place = place_of(frame, name, first_line);
    frame.name = place.name;
    frame.line = place.line;
  }
  return true;
}

Offset Stack::find_collecting_flag(Address interpreter) {
  constexpr Offset reach = 12 << 10;
  memory_.expect(interpreter, reach);
  for (Offset offset = lists_before_pointer; offset < reach; offset += sizeof(Address)) {
    if (memory_.read(interpreter + offset) == interpreter + offset - lists_before_pointer)
      return offset + flag_after_pointer;
  }
  return absent;
}

bool Stack::is_collecting(Address thread_state, Address offset) {
  const Address interpreter = memory_.read(thread_state + interpreter_in_thread);
  if (interpreter == 0) return false;
  if (offset == 0 && collecting_offset_ == 0) collecting_offset_ = find_collecting_flag(interpreter);
  if (offset == 0 && collecting_offset_ == absent) return false;
  return memory_.read<std::int32_t>(interpreter + (offset != 0 ? offset : collecting_offset_)) == 1;
}

std::span<const Frame> Stack::read(const Layout& layout, int thread_id, Address thread_state,
                                   bool fold_recursion) {
  layout_ = &layout;
  size_ = 0;
  file_object_ = 0;
  is_too_deep_ = false;
  memory_.begin(thread_id);
  Address innermost = memory_.read(thread_state + layout.thread.frame);
  if (layout.thread.via != absent) innermost = memory_.read(innermost + layout.thread.via);
  follow_frames(innermost, fold_recursion);

  const std::span frames(frames_, size_);
  for (std::size_t index = 0; index < size_; ++index) {
    if (index % frames_per_batch == 0) {
      expect_descriptions(frames.subspan(index, std::min(frames_per_batch, size_ - index)));
    }
    // The innermost frame may be one that is just being pushed or popped. Its caller then has the sample.
    if (describe(frames[index]) || (index == 0 && size_ > 1)) continue;
    frames[index].name = runtime::define_name("<unreadable Python frames>", "", 0);
    frames[index].is_shown = true;
  }
  return frames;
}

}  // namespace sonde::python
