#pragma once

#include <atomic>
#include <cstdint>

namespace sonde::runtime {

// Blocks in plain memory, each with its place in the file. Their owners go on writing during a flush.
class BufferedBlocks {
 public:
  static constexpr std::uint32_t max_size = 1 << 20;

  // Zeroed memory for the block at `offset`, or null. Flushes take it in once it is published.
  static void* allocate(std::uint64_t offset, std::uint32_t size);
  void publish(void* block);

  // The block's memory is freed once it has been written.
  static void retire(void* block);

  // Writes the pages that have changed. Returns 0 or an error number. All signals must be blocked.
  int flush(int descriptor);

 private:
  struct Label;

  static Label& label_of(void* block);
  static int write_changes(Label& label, int descriptor);

  std::atomic<Label*> newest_ = nullptr;
  std::atomic<bool> flushing_ = false;
};

}  // namespace sonde::runtime
