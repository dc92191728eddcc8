// The memory in which CUPTI writes its records. It asks for it and returns it on any thread.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

namespace sonde::cuda {

class Buffers {
 public:
  struct Filled {
    std::unique_ptr<std::uint8_t[]> bytes;
    std::size_t used;
  };

  // Empty if too much is in use.
  std::span<std::uint8_t> lend();

  // True if so much is waiting that it should be read now.
  bool take_back(std::uint8_t* bytes, std::size_t size, std::size_t used);

  std::vector<Filled> take_filled();

  // When the oldest buffer was lent that has not been taken since.
  std::optional<std::uint64_t> oldest_ns();

  std::size_t lent_bytes();

  // CUPTI before 12.9 crashes if it gets no buffer. So it gets a scrap then, whose records are only counted.
  // No other buffer has this size.
  static constexpr std::size_t scrap_size = 60 << 10;
  static std::span<std::uint8_t> lend_scrap();
  static void discard_scrap(std::uint8_t* bytes);

 private:
  static constexpr std::size_t smallest = 16 << 10;
  static constexpr std::size_t largest = 1 << 20;
  static constexpr std::size_t budget = 64 << 20;

  std::mutex lock_;
  std::size_t next_size_ = smallest;
  std::size_t lent_bytes_ = 0;
  std::size_t filled_bytes_ = 0;
  std::map<const std::uint8_t*, std::uint64_t> lent_at_ns_;
  std::vector<Filled> filled_;
};

}  // namespace sonde::cuda
