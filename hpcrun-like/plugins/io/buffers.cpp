#include "hpcrun-like/plugins/io/buffers.hpp"

#include <stdio_ext.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cwchar>
#include <functional>

#include "hpcrun-like/plugins/io/call.hpp"
#include "hpcrun-like/plugins/io/descriptors.hpp"
#include "hpcrun-like/runtime/libraries.hpp"
#include "hpcrun-like/runtime/optional_paths.hpp"
#include "hpcrun-like/runtime/relocated_data.hpp"

namespace sonde::runtime::io {
namespace {

constexpr std::size_t slots_in_table = 21;  // since glibc 2.1

template <SymbolName Name, Operation Way>
ssize_t move_buffer(FILE* stream, void* data, ssize_t size) {
  const auto original = reinterpret_cast<decltype(&move_buffer<Name, Way>)>(in_c_library<Name>);
  if (!is_counted(stream->_fileno)) return original(stream, data, size);
  const Call call(in_c_library<Name>, Counted::by_file);
  const ssize_t result = original(stream, data, size);
  call.end(Way, stream->_fileno, result);
  return result;
}

int close_stream(FILE* stream) {
  const auto original = reinterpret_cast<decltype(&close_stream)>(in_c_library<"_IO_file_close">);
  const FileId file = forget_descriptor(stream->_fileno);
  if (file == FileId::none) return original(stream);
  const Call call(in_c_library<"_IO_file_close">, Counted::by_file);
  const int result = original(stream);
  call.end_close(file);
  return result;
}

// The beginning of glibc's _IO_wide_data, which its headers published until 2.27.
struct WideBuffer {
  const wchar_t *read_pointer, *read_end, *read_base, *write_base;
};

std::size_t pending_bytes(FILE* stream) {
  const std::size_t letters = __fpending(stream);
  if (letters == 0 || stream->_mode <= 0) return letters;
  const wchar_t* text = reinterpret_cast<const WideBuffer*>(stream->_wide_data)->write_base;
  std::mbstate_t state{};
  const std::size_t bytes = wcsnrtombs(nullptr, &text, letters, 0, &state);
  // The stream writes `?` for a letter that the locale lacks.
  return bytes != static_cast<std::size_t>(-1) ? bytes : letters;
}

// A stream's table follows it. Those of `popen` and of `fopencookie` have others.
bool is_file_stream(const FILE* stream) {
  const void* table = *reinterpret_cast<const void* const*>(stream + 1);
  return table == in_c_library<"_IO_file_jumps"> || table == in_c_library<"_IO_wfile_jumps">;
}

// `exit` empties the buffers after its last handler, when the measurement is complete. So they are counted
// beforehand, and left as they are. The list's lock is one that `exit` is about to take anyway.
void count_last_buffers(int /*status*/, void* /*unused*/) {
  const auto lock = reinterpret_cast<void (*)()>(in_c_library<"_IO_list_lock">);
  const auto unlock = reinterpret_cast<void (*)()>(in_c_library<"_IO_list_unlock">);
  const auto first = reinterpret_cast<FILE* (*)()>(in_c_library<"_IO_iter_begin">);
  if (!sonde_runtime_is_measuring_this_process()) return;
  const int saved_errno = errno;
  lock();
  for (FILE* stream = first(); stream != nullptr; stream = stream->_chain) {
    if (!is_file_stream(stream) || !is_counted(stream->_fileno)) continue;
    if (const auto bytes = static_cast<std::int64_t>(pending_bytes(stream)); bytes > 0)
      Call(in_c_library<"_IO_file_write">, Counted::by_file).end(Operation::write, stream->_fileno, bytes);
  }
  unlock();
  errno = saved_errno;
}

}  // namespace

void watch_stream_buffers() {
  const std::pair<void*, void*> replacements[] = {
      {in_c_library<"_IO_file_read">,
       reinterpret_cast<void*>(&move_buffer<"_IO_file_read", Operation::read>)},
      {in_c_library<"_IO_file_write">,
       reinterpret_cast<void*>(&move_buffer<"_IO_file_write", Operation::write>)},
      {in_c_library<"_IO_file_close">, reinterpret_cast<void*>(&close_stream)}};
  void** const tables[] = {static_cast<void**>(find_in_c_library("_IO_file_jumps")),
                           static_cast<void**>(find_in_c_library("_IO_wfile_jumps"))};
  const auto [first, last] = std::minmax(tables[0], tables[1], std::less());
  if (first == nullptr) return;
  change_relocated_data(library_at(first), {first, last + slots_in_table}, [&] {
    for (const auto& [original, own] : replacements) {
      for (void** table : tables) {
        void** slot = std::find(table, table + slots_in_table, original);
        if (original != nullptr && slot != table + slots_in_table)
          __atomic_store_n(slot, own, __ATOMIC_RELEASE);
      }
    }
  });
  // It runs after the program's handlers and destructors, and before the runtime's.
  on_exit(&count_last_buffers, nullptr);
}

}  // namespace sonde::runtime::io
