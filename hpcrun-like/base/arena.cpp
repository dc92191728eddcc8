#include "hpcrun-like/base/arena.hpp"

#include <atomic>

#include "hpcrun-like/base/system.hpp"

namespace sonde::runtime {
namespace {

constexpr std::size_t chunk_size = 128 << 10;
constexpr std::size_t alignment = 16;

struct alignas(alignment) Chunk {
  std::atomic<std::size_t> used;
};

std::atomic<Chunk*> newest = nullptr;

}  // namespace

void* keep_memory(std::size_t size) {
  size = round_up(size, alignment);
  if (size > chunk_size / 8) return map_memory(size);
  for (Chunk* chunk = newest;;) {
    if (chunk != nullptr) {
      const std::size_t offset = sizeof *chunk + chunk->used.fetch_add(size);
      if (offset + size <= chunk_size) return reinterpret_cast<char*>(chunk) + offset;
    }
    auto* fresh = static_cast<Chunk*>(map_memory(chunk_size));
    if (fresh == nullptr) return nullptr;
    if (newest.compare_exchange_strong(chunk, fresh)) {
      chunk = fresh;
    } else {
      unmap_memory(fresh, chunk_size);
    }
  }
}

}  // namespace sonde::runtime
