// cct.db holds the values of profile.db by context instead of by profile, and they may not fit in memory.
//
// So the contexts are divided into batches that do. A profile's values are sorted by context, which makes a
// batch's values one slice of each profile, and the cuts say where. The census gives each series its place in
// the batch; the slices are read in the order of the profiles, and each value is appended to its series.
// So a series is summed from front to back, and the summary is the same to the last bit however the work was
// divided.
#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <optional>

#include "common/parallel.hpp"
#include "common/progress.hpp"
#include "prof-db/output/writers.hpp"

namespace sonde::prof {
namespace {

constexpr std::uint64_t large_file_bytes = 512 << 20;

// Where a series goes on, and its sum so far.
struct Cursor {
  std::byte* place = nullptr;
  double sum = 0;
};

template <class Record>
database::Records<Record> records_in(Bytes bytes) {
  return {bytes.data(), bytes.size() / sizeof(Record), sizeof(Record)};
}

double compute(Statistic statistic, const Cursor& end, std::size_t length, bool has_zeros) {
  const std::size_t size = length * sizeof(layout::ContextValue);
  const auto values = records_in<layout::ContextValue>({end.place - size, size});
  const auto fold = [values](double result, auto combine) {
    for (std::size_t index = 0; index < values.size(); ++index)
      result = combine(result, values[index].content);
    return result;
  };
  const double first = has_zeros ? 0 : values[0].content;
  switch (statistic) {
    case Statistic::squares: return fold(0, [](double sum, double value) { return sum + value * value; });
    case Statistic::min: return fold(first, [](double a, double b) { return std::min(a, b); });
    case Statistic::max: return fold(first, [](double a, double b) { return std::max(a, b); });
    default: return end.sum;
  }
}

// Each profile writes to every series of a batch, and these lie on more small pages than the TLB holds.
void prefer_huge_pages(void* start, std::size_t size) {
  constexpr std::size_t page_size = 4096;
  if (std::align(page_size, page_size, start, size) != nullptr)
    madvise(start, size / page_size * page_size, MADV_HUGEPAGE);
}

struct Files {
  SharedFile profiles, cuts, summary, contexts;
};

class Transposer {
 public:
  Transposer(const Files& files, const Census& census, const ValueLayout& places,
             const Statistics& statistics)
      : files_(files),
        census_(census),
        places_(places),
        statistics_(statistics),
        cut_reader_(files.cuts),
        value_reader_(files.profiles),
        group_reader_(files.profiles) {
    // Growing the buffer later would hold it twice.
    std::uint64_t largest = 0;
    for (std::size_t batch = 1; batch < places.batches.size(); ++batch)
      largest = std::max(largest, places.batches[batch].offset - places.batches[batch - 1].offset);
    bytes_.reserve(largest);
    prefer_huge_pages(bytes_.data(), largest);
  }

  void transpose(std::size_t batch) {
    begin_ = places_.batches[batch];
    end_ = places_.batches[batch + 1];
    series_ = std::span(census_.series).subspan(begin_.series, end_.series - begin_.series);
    lay_out();
    constexpr std::size_t profiles_at_once = 2048;
    for (std::size_t first = 0; first < census_.profiles.size(); first += profiles_at_once)
      scatter_profiles(batch, first, std::min(first + profiles_at_once, census_.profiles.size()));
    files_.contexts.write_all(context_records + std::uint64_t{begin_.context} * sizeof(layout::Block),
                              records_);
    files_.contexts.write_all(begin_.offset, bytes_);
    // It would push profile.db out of the page cache, and every batch reads that.
    if (places_.batches.back().offset > large_file_bytes) files_.contexts.write_behind();
    write_summary();
  }

 private:
  // Makes the contexts' records and indexes, and points a cursor at the start of each series.
  void lay_out() {
    bytes_.resize(end_.offset - begin_.offset);
    records_.clear();
    first_series_.clear();
    cursors_.clear();
    std::byte* place = bytes_.data();
    const auto offset = [&] { return begin_.offset + (place - bytes_.data()); };
    std::size_t next = 0;
    for (std::uint32_t context = begin_.context; context < end_.context; ++context) {
      const std::size_t first = next;
      layout::Block record{.values = offset()};
      for (; next < series_.size() && series_[next].context == context; ++next) {
        cursors_.push_back({place});
        place += series_[next].length * sizeof(layout::ContextValue);
      }
      record.groups = offset();
      record.group_count = next - first;
      for (const Series& series : series_.subspan(first, next - first)) {
        put(place, layout::ContextGroup{static_cast<std::uint16_t>(series.id), record.value_count});
        record.value_count += series.length;
      }
      if (offset() % 4 != 0) put(place, std::uint16_t{0});
      first_series_.push_back(first);
      records_.push_back(record);
    }
    first_series_.push_back(next);
  }

  void scatter_profiles(std::size_t batch, std::size_t first, std::size_t end) {
    std::vector<Piece> cuts, values, groups;
    for (std::size_t profile = first; profile < end; ++profile)
      cuts.push_back({(profile * places_.batches.size() + batch) * sizeof(Cut), 2 * sizeof(Cut)});
    cut_reader_.start(cuts);
    for (std::size_t profile = first; profile < end; ++profile) {
      const auto pair = records_in<Cut>(cut_reader_.next());
      values.push_back({pair[0].values, pair[1].values - pair[0].values});
      groups.push_back({pair[0].groups, pair[1].groups - pair[0].groups});
    }
    value_reader_.start(values);
    group_reader_.start(groups);
    // The summary is profile 0.
    for (std::size_t profile = first; profile < end; ++profile)
      scatter(profile + 1, records_in<layout::ProfileGroup>(group_reader_.next()),
              records_in<layout::ProfileValue>(value_reader_.next()));
  }

  void scatter(std::uint32_t profile, database::Records<layout::ProfileGroup> groups,
               database::Records<layout::ProfileValue> values) {
    constexpr std::size_t cache_line = 64;
    // Any store of bytes might change a member, which would then be loaded anew for each value.
    const Series* const all = series_.data();
    Cursor* const cursors = cursors_.data();
    const std::uint64_t skipped = groups.size() > 0 ? groups[0].content : 0;
    std::size_t next = 0;
    for (std::size_t group = 0; group < groups.size(); ++group) {
      const std::size_t end = group + 1 < groups.size() ? groups[group + 1].content - skipped : values.size();
      for (std::size_t series = first_series_[groups[group].key - begin_.context]; next < end;
           ++next, ++series) {
        const layout::ProfileValue value = values[next];
        while (all[series].id != value.key) ++series;
        std::byte* cursor = cursors[series].place;
        // The processor cannot follow so many streams by itself.
        __builtin_prefetch(cursor + cache_line, 1);
        put(cursor, profile);
        put(cursor, double{value.content});
        cursors[series] = {cursor, cursors[series].sum + value.content};
      }
    }
  }

  void write_summary() const {
    std::vector<layout::ProfileValue> values;
    std::vector<layout::ProfileGroup> groups;
    const std::size_t profile_count = census_.profiles.size();
    for (std::uint32_t context = begin_.context; context < end_.context; ++context) {
      const std::size_t first = first_series_[context - begin_.context],
                        end = first_series_[context - begin_.context + 1];
      if (first < end) groups.push_back({context, begin_.summary.values + values.size()});
      for (std::size_t position = 0; position < statistics_.kept.size(); ++position) {
        const Statistic statistic = statistics_.kept[position];
        for (std::size_t index = first; index < end; ++index) {
          const Series& series = series_[index];
          if (!is_stored(statistic, series, profile_count)) continue;
          values.push_back(
              {statistics_.id(position, series.id),
               compute(statistic, cursors_[index], series.length, series.length < profile_count)});
        }
      }
    }
    const std::uint64_t block = places_.blocks.back();
    files_.summary.write_all(block + begin_.summary.values * sizeof(layout::ProfileValue), values);
    files_.summary.write_all(index_of_block(block, places_.summary_size()) +
                                 begin_.summary.contexts * sizeof(layout::ProfileGroup),
                             groups);
  }

  const Files& files_;
  const Census& census_;
  const ValueLayout& places_;
  const Statistics& statistics_;
  PieceReader cut_reader_, value_reader_, group_reader_;

  Batch begin_, end_;
  std::span<const Series> series_;
  std::vector<std::byte> bytes_;
  std::vector<layout::Block> records_;
  std::vector<std::uint32_t> first_series_;  // by context
  std::vector<Cursor> cursors_;              // by series
};

void create_with_header(const std::filesystem::path& path, const Batch& end) {
  const layout::Section section{sizeof(layout::Array) + std::uint64_t{end.context} * sizeof(layout::Block),
                                header_size(1)};
  std::string header = file_header(layout::cct_file, {&section, 1});
  append_record(header, layout::Array{context_records, end.context, sizeof(layout::Block)});
  SharedFile file(path, SharedFile::Mode::create);
  file.write_all(0, header);
  file.write_all(aligned(end.offset, 8), layout::cct_file.footer);
  file.close();
}

}  // namespace

void transpose(const Job& job, const Collection& collection, const Census& census,
               const ValueLayout& places) {
  using Mode = SharedFile::Mode;
  const auto profile_path = job.database / layout::profile_file.name;
  const auto context_path = job.database / layout::cct_file.name;
  job.team.on_leader([&] { create_with_header(context_path, places.batches.back()); });
  job.team.together([&] {
    Files files{{profile_path, Mode::read},
                {job.scratch / cuts_file_name, Mode::read},
                {profile_path, Mode::write},
                {context_path, Mode::write}};
    const Statistics statistics(job.settings, collection.metrics.measured.size());
    std::vector<std::size_t> own;
    for (std::size_t batch = job.team.member(); batch + 1 < places.batches.size(); batch += job.team.size())
      own.push_back(batch);

    std::vector<std::optional<Transposer>> workers(places.batches_at_once);
    Progress progress("writing cct.db", own.size(), job.log.shows_progress());
    parallel_for(own.size(), places.batches_at_once, [&](std::size_t index, unsigned worker) {
      if (!workers[worker]) workers[worker].emplace(files, census, places, statistics);
      workers[worker]->transpose(own[index]);
      progress.advance();
    });
    files.summary.close();
    files.contexts.close();
  });
}

}  // namespace sonde::prof
