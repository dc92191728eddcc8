#include "hpcrun-like/store/definitions.hpp"

#include "hpcrun-like/base/arena.hpp"
#include "hpcrun-like/base/inbox.hpp"
#include "hpcrun-like/base/text.hpp"

namespace sonde::runtime {
namespace {

using namespace measurement;

constexpr std::size_t most_bytes = 16 << 20;
constexpr std::size_t longest_name = 4000;
constexpr std::uint32_t max_names = 65536;

constinit Inbox<Definition> new_modules;
std::atomic<std::size_t> bytes_used = 0;
std::atomic<std::uint32_t> name_count = 0;
std::uint32_t file_number = 1;

// The fixed part of each kind of definition starts with its id.
std::uint32_t& id_in(Definition& definition) {
  return *reinterpret_cast<std::uint32_t*>(&definition.record + 1);
}

// A lock-free set. A definition's id is its slot.
template <std::uint32_t Size>
class Table {
 public:
  Definition* at(std::uint32_t id) const { return id < Size ? slots_[id].load() : nullptr; }

  std::uint32_t find(std::uint64_t key) const {
    for (std::uint32_t probe = 0; probe < max_probes; ++probe) {
      const Definition* occupant = slots_[slot_of(key, probe)];
      if (occupant == nullptr) break;
      if (occupant->key == key) return slot_of(key, probe);
    }
    return no_id;
  }

  std::uint32_t add(std::uint64_t key, const RecordParts& record, LoadedImage image = {}) {
    if (const std::uint32_t id = find(key); id != no_id) return id;
    const std::size_t size = offsetof(Definition, record) + record.size();
    auto* memory = static_cast<char*>(bytes_used.fetch_add(size) < most_bytes ? keep_memory(size) : nullptr);
    if (memory == nullptr) return no_id;
    auto& definition = *reinterpret_cast<Definition*>(memory);
    definition.key = key;
    definition.image = image;
    record.write(memory + offsetof(Definition, record));
    for (std::uint32_t probe = 0; probe < max_probes; ++probe) {
      const std::uint32_t slot = id_in(definition) = slot_of(key, probe);
      Definition* occupant = nullptr;
      const bool is_added = slots_[slot].compare_exchange_strong(occupant, &definition);
      if (is_added && definition.record.tag == RecordTag::module) new_modules.add(definition);
      if (is_added || occupant->key == key) return slot;
    }
    return no_id;
  }

 private:
  static constexpr std::uint32_t max_probes = 256;

  static std::uint32_t slot_of(std::uint64_t key, std::uint32_t probe) {
    return ((key >> 32) + probe) % Size;
  }

  std::atomic<Definition*> slots_[Size] = {};
};

constinit Table<4096> modules;
constinit Table<max_names> names;
constinit Table<max_metrics> metrics;
constinit Table<256> tables;

Definition* if_unwritten(Definition* definition) {
  return definition != nullptr && definition->written_to != file_number ? definition : nullptr;
}

std::uint32_t find_or_add_name(std::string_view text, std::string_view file, std::uint32_t line,
                               bool may_add) {
  text.remove_suffix(text.size() - std::min(text.size(), longest_name));
  file.remove_suffix(file.size() - std::min(file.size(), longest_name));
  const std::uint64_t key = hash_text(text, hash_text(file) + line);
  if (const std::uint32_t id = names.find(key); id != no_id || !may_add) return id;
  ++name_count;
  return names.add(key, {RecordTag::name, NameRecord{0, line}, {text, file}});
}

}  // namespace

void forget_written_definitions() { ++file_number; }

std::uint32_t find_module_id(std::uint64_t key) { return modules.find(key); }

std::uint32_t define_module(std::uint64_t key, const RecordParts& record, LoadedImage image) {
  return modules.add(key, record, image);
}

std::uint32_t define_name(std::string_view text, std::string_view file, std::uint32_t line) {
  return find_or_add_name(text, file, line, true);
}

std::uint32_t define_name_sparingly(std::string_view text, std::string_view file, std::uint32_t line) {
  return find_or_add_name(text, file, line,
                          name_count < max_names / 4 * 3 && bytes_used < most_bytes / 4 * 3);
}

std::uint32_t define_metric(const schema::Metric& metric, std::string_view event, std::uint32_t flags) {
  const MetricRecord record{0, static_cast<std::uint16_t>(flags), metric.role, metric.unit, metric.per_unit};
  return metrics.add(hash_text(metric.name), {RecordTag::metric, record, {metric.name, event}});
}

std::uint32_t define_table(std::string_view name, std::string_view columns) {
  return tables.add(hash_text(name), {RecordTag::table, TableRecord{0}, {name, columns}});
}

Definition* take_new_modules() { return new_modules.take_all(); }

void mark_multiplexed(std::uint32_t metric) {
  Definition* definition = metrics.at(metric);
  if (definition == nullptr) return;
  std::uint16_t& flags = reinterpret_cast<MetricRecord*>(&id_in(*definition))->flags;
  if ((flags & multiplexed) != 0) return;
  flags |= multiplexed;
  definition->written_to = 0;
}

Definition* unwritten_definition(std::uint32_t tag) {
  Definition* definition = nullptr;
  if (kind_of(tag) == NodeKind::code) definition = modules.at(reference_of(tag));
  if (kind_of(tag) == NodeKind::named) definition = names.at(reference_of(tag));
  if (kind_of(tag) == NodeKind::value) definition = metrics.at(reference_of(tag));
  return if_unwritten(definition);
}

Definition* unwritten_table(std::uint32_t id) { return if_unwritten(tables.at(id)); }

void mark_written(Definition& definition) { definition.written_to = file_number; }

}  // namespace sonde::runtime
