#include "hpcrun-like/python/snapshot.hpp"

#include <algorithm>
#include <cerrno>

#include "hpcrun-like/arch/abi.hpp"
#include "hpcrun-like/base/system.hpp"

namespace sonde::python {
namespace {

// The kernel refuses a whole call if one piece lies outside user space.
bool is_user_address(Address address) {
  return address >= runtime::least_page_size && address < arch::user_addresses_end - runtime::least_page_size;
}

}  // namespace

// The process writes to itself. Reading from itself would pin a page for each piece, at ten times the cost.
long gather(int thread_id, std::span<const iovec> pieces, std::span<std::uint8_t> into) {
  const iovec target{into.data(), into.size()};
  return runtime::system_call(SYS_process_vm_writev, thread_id, pieces.data(), pieces.size(), &target, 1, 0);
}

std::uint32_t Snapshot::place_of(Address block) const {
  std::uint32_t place = block * 0x9e3779b97f4a7c15U >> (64 - index_bits);
  while (index_[place] != 0 && reinterpret_cast<Address>(blocks_[index_[place] - 1].iov_base) != block) {
    place = (place + 1) % std::size(index_);
  }
  return place;
}

void Snapshot::clear() {
  __builtin_memset(index_, 0, sizeof index_);
  count_ = copied_ = 0;
  current_block_ = 0;
  current_bytes_ = nullptr;
}

std::uint32_t Snapshot::slot_for(Address block) {
  if (count_ == capacity && !has(block)) clear();
  std::uint16_t& entry = index_[place_of(block)];
  if (entry == 0) {
    blocks_[count_] = {reinterpret_cast<void*>(block), block_size};
    is_readable_[count_] = was_used_[count_] = false;
    entry = ++count_;
  }
  return entry - 1;
}

void Snapshot::begin(int thread_id) {
  thread_id_ = thread_id;
  const std::uint32_t earlier = count_;
  clear();
  for (std::uint32_t slot = 0; slot < earlier; ++slot) {
    if (was_used_[slot] && is_readable_[slot]) slot_for(reinterpret_cast<Address>(blocks_[slot].iov_base));
  }
}

void Snapshot::expect(Address address, std::size_t size) {
  for (Address block = address / block_size * block_size; is_user_address(block) && block < address + size;
       block += block_size) {
    slot_for(block);
  }
}

void Snapshot::copy_pending() {
  while (copied_ < count_) {
    const std::uint32_t pending = count_ - copied_;
    const long result =
        gather(thread_id_, {blocks_ + copied_, pending}, {bytes_[copied_], pending * block_size});
    const auto whole = static_cast<std::uint32_t>(std::max(result, 0L) / block_size);
    std::fill_n(is_readable_ + copied_, whole, true);
    copied_ += result < 0 && result != -EFAULT ? pending : std::min(whole + 1, pending);
  }
}

void Snapshot::choose_block(Address block) {
  current_bytes_ = nullptr;
  if (is_user_address(block)) {
    const std::uint32_t slot = slot_for(block);
    if (slot >= copied_) copy_pending();
    was_used_[slot] = true;
    if (is_readable_[slot]) current_bytes_ = bytes_[slot];
  }
  current_block_ = block;
}

bool Snapshot::copy(Address address, std::span<char> into) {
  for (std::size_t done = 0; done < into.size();) {
    const auto bytes = bytes_at(address + done);
    if (bytes.empty()) return false;
    const std::size_t count = std::min(bytes.size(), into.size() - done);
    __builtin_memcpy(into.data() + done, bytes.data(), count);
    done += count;
  }
  return true;
}

}  // namespace sonde::python
