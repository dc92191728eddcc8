#pragma once

#include <array>
#include <span>

#include "hpcrun-like/handler/definitions.hpp"
#include "hpcrun-like/handler/stream.hpp"
#include "hpcrun-like/handler/word_map.hpp"
#include "hpcrun-like/unwind/path.hpp"

namespace sonde::runtime {

// A node of a profile's call tree. Whatever is done with `lost` is lost too, so only the end needs a check.
enum class Item : std::uint32_t { root = 0, lost = ~0U };

// The call tree, counters and trace of one thread or stream, kept directly in the file's blocks. One thread
// uses it at a time. It takes no room in the file until it has something to record. All-zero memory is valid.
class Profile {
 public:
  // Starts empty. `id` is unique in the process, and not 0.
  void reset(std::uint32_t id, measurement::ProfileIdentity identity);

  bool open();
  bool is_open() const { return record_ != &unwritten_record_; }

  std::uint32_t id() const { return id_; }
  measurement::ProfileCounters& counters() { return record_->counters; }
  measurement::OpenWait& wait() { return record_->wait; }

  Item child(Item parent, measurement::NodeKind kind, std::uint32_t reference, std::uint64_t address = 0);
  Item placeholder(Item parent, measurement::Placeholder code);

  // `frames` are innermost first. Most of a path is the same as the last one's, and that part is not looked
  // up.
  Item descend(Item parent, std::span<const unwind::Frame> frames);

  // Stands for a node of any profile of this process.
  Item link(std::uint32_t owner, Item item);

  // Where the file keeps the item's amount, or null.
  std::uint64_t* counter(Item item, std::uint32_t metric);
  bool charge(Item item, std::uint32_t metric, std::uint64_t amount);
  void count_samples(std::uint32_t metric, std::uint64_t count);

  // Item::root means that the thread stops running.
  void trace(std::uint64_t time_ns, Item item);

  // Returns the numbers' place in the file, or null. Each of `texts` ends with a NUL.
  std::uint64_t* add_row(std::uint32_t table, std::span<const std::uint64_t> numbers, std::string_view texts);

  // The same for the one row that starts with `keys`, whose other numbers start at 0.
  std::uint64_t* find_row(std::uint32_t table, std::span<const std::uint64_t> keys, std::size_t number_count,
                          std::string_view texts = {});

  // Zeroed room for what a plug-in keeps at hand about an item, or null. It moves when another is asked for.
  void* notes_on(Item item) { return notes_.find_or_add(static_cast<std::uint32_t>(item)); }

 private:
  struct Slot {
    measurement::TreeItem* item;
    Item number;
    std::uint32_t hash;
  };

  struct Step {
    unwind::Address address;
    std::uint32_t module;
    Item item;
  };

  static constexpr std::size_t max_counted_metrics = 32;

  Slot* find_or_add(Item parent, std::uint32_t tag, std::uint64_t address);
  bool add(Slot& slot, const measurement::TreeItem& item, std::uint32_t hash);
  bool grow_index();
  bool write(Definition* definition);
  void* add_record(const RecordParts& record);  // returns its fixed part, or null

  std::uint32_t id_;
  measurement::ProfileRecord* record_;
  measurement::ProfileRecord unwritten_record_;
  StreamWriter<measurement::Stream::records> records_;
  StreamWriter<measurement::Stream::tree> tree_;
  StreamWriter<measurement::Stream::trace> trace_;
  Slot* index_;
  std::uint32_t index_size_;
  std::uint32_t item_count_;
  measurement::SampleCountRecord* sample_counts_[max_counted_metrics];
  WordMap<std::uint64_t*> keyed_rows_;
  WordMap<std::array<std::uint64_t, 15>> notes_;
  Item last_parent_;
  std::uint32_t last_depth_;
  Step last_path_[unwind::Path::max_frames];  // outermost first
};

}  // namespace sonde::runtime
