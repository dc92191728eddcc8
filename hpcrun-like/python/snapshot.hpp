// Reading the interpreter's memory from a signal handler.
//
// A signal can come while a frame is half pushed, so any pointer may be stale, and only the kernel can follow
// one without risk. A system call for each field would cost more than all the rest of a sample. So memory is
// copied in aligned blocks, many to a call, and the first call fetches the blocks that the last sample used,
// since most of a stack stays the same. Nothing but those addresses is kept between samples: a code object
// that has been freed cannot lend its name to the next one in its place.
#pragma once

#include <sys/uio.h>

#include <span>

#include "hpcrun-like/unwind/machine.hpp"

namespace sonde::python {

using unwind::Address;

// Copies the pieces, in order, until one is not readable. Returns the bytes copied, or a negated error
// number.
long gather(int thread_id, std::span<const iovec> pieces, std::span<std::uint8_t> into);

// All-zero memory is valid.
class Snapshot {
 public:
  // Forgets what was read before. `thread_id` is the caller's.
  void begin(int thread_id);

  // Has these bytes copied along with the next ones that are needed.
  void expect(Address address, std::size_t size);

  // The bytes from `address` to the end of its block, until the next call. Empty if they are not readable.
  std::span<const std::uint8_t> bytes_at(Address address) {
    const Address offset = address % block_size;
    if (address - offset != current_block_) choose_block(address - offset);
    if (current_bytes_ == nullptr) return {};
    return {current_bytes_ + offset, block_size - offset};
  }

  // False if they are not all readable.
  bool copy(Address address, std::span<char> into);

  // 0 if it is not readable, or not aligned.
  template <class T = Address>
  T read(Address address) {
    T value = 0;
    const auto bytes = bytes_at(address);
    if (!bytes.empty() && address % sizeof value == 0) __builtin_memcpy(&value, bytes.data(), sizeof value);
    return value;
  }

  bool has(Address address) const { return index_[place_of(address / block_size * block_size)] != 0; }

  static constexpr Address block_size = 256;  // divides a page, so it is readable whole or not at all

 private:
  static constexpr unsigned index_bits = 11;
  static constexpr std::uint32_t capacity = 1024;  // the most that one system call takes

  std::uint32_t place_of(Address block) const;
  std::uint32_t slot_for(Address block);
  void choose_block(Address block);
  void clear();
  void copy_pending();

  int thread_id_;
  Address current_block_;
  const std::uint8_t* current_bytes_;  // null if it is not readable
  std::uint32_t count_;
  std::uint32_t copied_;                   // the slots from here on are pending
  std::uint16_t index_[1U << index_bits];  // a slot plus one
  bool is_readable_[capacity];
  bool was_used_[capacity];
  iovec blocks_[capacity];
  alignas(64) std::uint8_t bytes_[capacity][block_size];
};

// Reads a run of bytes. Past its end, or where it is not readable, they are 0.
class ByteReader {
 public:
  ByteReader(Snapshot& snapshot, Address address, std::size_t size)
      : snapshot_(snapshot), address_(address), left_(size) {}

  bool at_end() const { return left_ == 0; }
  bool failed() const { return failed_; }

  std::uint8_t next() {
    if (left_ == 0) return 0;
    if (block_.empty()) block_ = snapshot_.bytes_at(address_);
    if (block_.empty()) {
      left_ = 0;
      failed_ = true;
      return 0;
    }
    const std::uint8_t byte = block_.front();
    block_ = block_.subspan(1);
    ++address_;
    --left_;
    return byte;
  }

 private:
  Snapshot& snapshot_;
  Address address_;
  std::size_t left_;
  std::span<const std::uint8_t> block_;
  bool failed_ = false;
};

}  // namespace sonde::python
