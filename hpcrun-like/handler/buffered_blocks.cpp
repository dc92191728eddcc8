#include "hpcrun-like/handler/buffered_blocks.hpp"

#include <sys/mman.h>

#include <cerrno>

#include "hpcrun-like/format/layout.hpp"
#include "hpcrun-like/handler/storage.hpp"
#include "hpcrun-like/handler/system.hpp"

namespace sonde::runtime {

using measurement::BlockHeader;
using measurement::page_size;

// In the page before its block.
struct BufferedBlocks::Label {
  Label* older;
  std::uint64_t offset;
  std::uint32_t size;
  std::atomic<bool> retired;
  std::uint64_t written_hashes[max_size / page_size];
};

namespace {

constexpr std::size_t page_words = page_size / sizeof(std::uint64_t);

std::uint64_t page_copy[page_words];

// Word by word, so that no counter is torn. Returns the copy's hash.
std::uint64_t copy_page(const char* page) {
  std::uint64_t hash = 1;
  for (std::size_t i = 0; i < page_words; ++i) {
    page_copy[i] = __atomic_load_n(reinterpret_cast<const std::uint64_t*>(page) + i, __ATOMIC_RELAXED);
    hash = (hash ^ page_copy[i]) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 32;
  }
  return hash;
}

}  // namespace

BufferedBlocks::Label& BufferedBlocks::label_of(void* block) {
  static_assert(sizeof(Label) <= page_size);
  return *reinterpret_cast<Label*>(static_cast<char*>(block) - page_size);
}

void* BufferedBlocks::allocate(std::uint64_t offset, std::uint32_t size) {
  auto* label = static_cast<Label*>(map_memory(page_size + size));
  if (label == nullptr) return nullptr;
  system_call(SYS_madvise, label, page_size + size, MADV_DONTFORK);
  label->offset = offset;
  label->size = size;
  return reinterpret_cast<char*>(label) + page_size;
}

void BufferedBlocks::publish(void* block) {
  Label& label = label_of(block);
  label.older = newest_;
  while (!newest_.compare_exchange_weak(label.older, &label)) continue;
}

void BufferedBlocks::retire(void* block) { label_of(block).retired = true; }

// The count of items is read first and written last, so the file never counts an item that it lacks.
int BufferedBlocks::write_changes(Label& label, int descriptor) {
  const char* start = reinterpret_cast<const char*>(&label) + page_size;
  const std::size_t header_at = label.offset == 0 ? sizeof(measurement::FileHeader) : 0;
  const std::uint32_t used =
      __atomic_load_n(&reinterpret_cast<const BlockHeader*>(start + header_at)->used, __ATOMIC_ACQUIRE);
  for (std::size_t page = round_up(header_at + sizeof(BlockHeader) + used, page_size) / page_size;
       page-- > 0;) {
    const std::uint64_t hash = copy_page(start + page * page_size) + (page == 0 ? used : 0);
    if (hash == label.written_hashes[page]) continue;
    if (page == 0) {
      __builtin_memcpy(reinterpret_cast<char*>(page_copy) + header_at + offsetof(BlockHeader, used), &used,
                       sizeof used);
    }
    const std::uint64_t offset = label.offset + page * page_size;
    if (!may_grow_file_to(offset + page_size)) return EFBIG;
    if (const int error = write_at(descriptor, page_copy, page_size, offset)) return error;
    label.written_hashes[page] = hash;
  }
  return 0;
}

int BufferedBlocks::flush(int descriptor) {
  // Only the background thread and one that is ending the process can meet here. The handler flushes only a
  // file that it is creating, so it never waits.
  const timespec moment = to_timespec(100'000);
  while (flushing_.exchange(true)) system_call(SYS_nanosleep, &moment, nullptr);
  int first_error = 0;
  Label* newer = nullptr;
  for (Label* label = newest_; label != nullptr;) {
    const bool retired = label->retired;
    const int error = write_changes(*label, descriptor);
    if (first_error == 0) first_error = error;
    Label* older = label->older;
    // The newest stays: other threads link to it.
    if (retired && error == 0 && newer != nullptr) {
      newer->older = older;
      unmap_memory(label, page_size + label->size);
    } else {
      newer = label;
    }
    label = older;
  }
  flushing_ = false;
  return first_error;
}

}  // namespace sonde::runtime
