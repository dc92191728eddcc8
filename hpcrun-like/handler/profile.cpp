#include "hpcrun-like/handler/profile.hpp"

#include "hpcrun-like/handler/process.hpp"

namespace sonde::runtime {

using namespace measurement;

void Profile::reset(std::uint32_t id, ProfileIdentity identity) {
  id_ = id;
  unwritten_record_ = {identity, {}, {}};
  record_ = &unwritten_record_;
  records_ = {};
  tree_ = {};
  trace_ = {};
  unmap_memory(index_, index_size_ * sizeof *index_);
  index_ = nullptr;
  index_size_ = item_count_ = last_depth_ = 0;
  std::ranges::fill(sample_counts_, nullptr);
  keyed_rows_.clear();
  notes_.clear();
}

bool Profile::open() {
  if (is_open()) return true;
  void* written = add_record({RecordTag::profile, unwritten_record_});
  if (written != nullptr) record_ = static_cast<ProfileRecord*>(written);
  return is_open();
}

void* Profile::add_record(const RecordParts& record) {
  void* place = records_.reserve(id_, record.size());
  if (place == nullptr) return nullptr;
  void* fixed = record.write(place);
  records_.commit(record.size());
  return fixed;
}

std::uint64_t* Profile::add_row(std::uint32_t table, std::span<const std::uint64_t> numbers,
                                std::string_view texts) {
  if (table == no_id || !open() || !write(unwritten_table(table))) return nullptr;
  const std::uint32_t size =
      round_up(sizeof(RecordHeader) + sizeof(RowRecord) + numbers.size_bytes() + texts.size(), 8);
  auto* header = static_cast<RecordHeader*>(records_.reserve(id_, size));
  if (header == nullptr) return nullptr;
  *header = {RecordTag::row, size};
  auto* row = reinterpret_cast<RowRecord*>(header + 1);
  row->table = table;
  auto* kept = reinterpret_cast<std::uint64_t*>(row + 1);
  std::ranges::copy(texts, reinterpret_cast<char*>(std::ranges::copy(numbers, kept).out));
  records_.commit(size);
  return kept;
}

std::uint64_t* Profile::find_row(std::uint32_t table, std::span<const std::uint64_t> keys,
                                 std::size_t number_count, std::string_view texts) {
  std::uint64_t key = combine_words(1, std::uint64_t{table} << 32);
  for (const std::uint64_t word : keys) key = combine_words(key, word);
  std::uint64_t** row = keyed_rows_.find_or_add(key);
  if (row != nullptr && *row == nullptr) [[unlikely]] {
    std::uint64_t numbers[max_columns] = {};
    std::ranges::copy(keys, numbers);
    *row = add_row(table, {numbers, number_count}, texts);
  }
  return row != nullptr ? *row : nullptr;
}

bool Profile::write(Definition* definition) {
  if (definition == nullptr) return true;
  const std::uint32_t size = definition->record.size;
  void* place = records_.reserve(id_, size);
  if (place == nullptr) return false;
  __builtin_memcpy(place, reinterpret_cast<const char*>(definition) + offsetof(Definition, record), size);
  records_.commit(size);
  mark_written(*definition);
  return true;
}

bool Profile::grow_index() {
  const std::uint32_t size = std::max(2 * index_size_, 256U);
  auto* larger = static_cast<Slot*>(size > index_size_ ? map_memory(size * sizeof(Slot)) : nullptr);
  if (larger == nullptr) return false;
  for (const Slot& slot : std::span(index_, index_size_)) {
    if (slot.item == nullptr) continue;
    std::uint32_t place = slot.hash & (size - 1);
    while (larger[place].item != nullptr) place = (place + 1) & (size - 1);
    larger[place] = slot;
  }
  unmap_memory(index_, index_size_ * sizeof *index_);
  index_ = larger;
  index_size_ = size;
  return true;
}

bool Profile::add(Slot& slot, const TreeItem& item, std::uint32_t hash) {
  if (!open() || !write(unwritten_definition(item.tag))) return false;
  auto* place = static_cast<TreeItem*>(tree_.reserve(id_, sizeof item));
  if (place == nullptr) return false;
  *place = item;
  tree_.commit(sizeof item);
  slot = {place, Item{++item_count_}, hash};
  return true;
}

// A value's `address` is its amount, which is no part of its identity.
Profile::Slot* Profile::find_or_add(Item parent, std::uint32_t tag, std::uint64_t address) {
  if (parent == Item::lost || reference_of(tag) == no_id) return nullptr;
  if (item_count_ >= index_size_ / 2 && !grow_index()) return nullptr;
  const TreeItem wanted{static_cast<std::uint32_t>(parent), tag, address};
  const std::uint64_t key = (std::uint64_t{wanted.parent} << 32 | tag) * 0x9e3779b97f4a7c15 + address;
  const auto hash = static_cast<std::uint32_t>((key ^ key >> 31) * 0xd6e8feb86659fd93 >> 32);
  for (std::uint32_t place = hash;; ++place) {
    Slot& slot = index_[place & (index_size_ - 1)];
    if (slot.item == nullptr) return add(slot, wanted, hash) ? &slot : nullptr;
    if (slot.hash == hash && slot.item->parent == wanted.parent && slot.item->tag == tag &&
        (slot.item->address == address || kind_of(tag) == NodeKind::value)) {
      return &slot;
    }
  }
}

Item Profile::child(Item parent, NodeKind kind, std::uint32_t reference, std::uint64_t address) {
  const Slot* slot = find_or_add(parent, make_tag(kind, reference), address);
  return slot != nullptr ? slot->number : Item::lost;
}

Item Profile::placeholder(Item parent, Placeholder code) {
  return child(parent, NodeKind::placeholder, 0, static_cast<std::uint64_t>(code));
}

Item Profile::descend(Item parent, std::span<const unwind::Frame> frames) {
  const std::uint32_t reusable = parent == last_parent_ ? last_depth_ : 0;
  auto frame = frames.rbegin();
  std::uint32_t depth = 0;
  for (; depth < reusable && frame != frames.rend(); ++depth, ++frame) {
    if (last_path_[depth].address != frame->address || last_path_[depth].module != frame->module) break;
  }
  last_parent_ = parent;
  Item item = depth > 0 ? last_path_[depth - 1].item : parent;
  for (; frame != frames.rend(); ++depth, ++frame) {
    if (frame->module == unwind::no_module) {
      item = child(item, NodeKind::unmapped, 0, frame->address);
    } else if (frame->is_named()) {
      item = child(item, NodeKind::named, frame->module - unwind::first_name, frame->address);
    } else {
      item = child(item, NodeKind::code, frame->module, frame->address);
    }
    if (item == Item::lost) break;
    last_path_[depth] = {frame->address, frame->module, item};
  }
  last_depth_ = depth;
  return item;
}

Item Profile::link(std::uint32_t owner, Item item) {
  if (owner == id_ || item == Item::lost) return item;
  return child(Item::root, NodeKind::link, owner, static_cast<std::uint32_t>(item));
}

std::uint64_t* Profile::counter(Item item, std::uint32_t metric) {
  const Slot* slot = find_or_add(item, make_tag(NodeKind::value, metric), 0);
  return slot != nullptr ? &slot->item->address : nullptr;
}

bool Profile::charge(Item item, std::uint32_t metric, std::uint64_t amount) {
  std::uint64_t* total = counter(item, metric);
  if (total != nullptr) *total += amount;
  return total != nullptr;
}

void Profile::count_samples(std::uint32_t metric, std::uint64_t count) {
  // The definition changes when the metric's counter is first multiplexed.
  if (!open() || !write(unwritten_definition(make_tag(NodeKind::value, metric)))) return;
  for (SampleCountRecord*& record : sample_counts_) {
    if (record == nullptr) {
      record = static_cast<SampleCountRecord*>(
          add_record({RecordTag::sample_count, SampleCountRecord{metric, count}}));
      return;
    }
    if (record->metric == metric) {
      record->samples += count;
      return;
    }
  }
}

void Profile::trace(std::uint64_t time_ns, Item item) {
  auto* place =
      static_cast<TraceItem*>(item != Item::lost ? trace_.reserve(id_, sizeof(TraceItem)) : nullptr);
  if (place == nullptr) return;
  *place = {process.epoch_ns + time_ns, static_cast<std::uint32_t>(item)};
  trace_.commit(sizeof *place);
}

}  // namespace sonde::runtime
