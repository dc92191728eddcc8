// The files of the Kokkos tool MemoryEvents: for each process a list of events, and for each of its memory
// spaces the bytes in use after each.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "common/error.hpp"
#include "common/schema/kokkos.hpp"
#include "common/text.hpp"
#include "viewer-cli/model/source_table.hpp"
#include "viewer-cli/topics/kokkos/topic.hpp"

namespace sonde::viewer {
namespace {

namespace operations = schema::kokkos::operations;
using Row = SourceRow<schema::kokkos::EventRow>;

constexpr double bytes_per_mib = 1 << 20;
constexpr std::size_t longest_label = 256;

// Hosts and spaces are named by the profile, and must not lead out of the directory.
std::string file_name_part(std::string_view text) {
  std::string part(text.substr(0, 64));
  const auto is_unsafe = [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '.' && letter != '-';
  };
  std::ranges::replace_if(part, is_unsafe, '_');
  return part;
}

struct SpaceUsage {
  double live = 0;
  double high_water = 0;
  std::string rows;
};

void write_process(const std::vector<Row>& rows, const Process& process, const AddFile& add) {
  const std::string stem = fmt::format("{}-{}", file_name_part(process.host), process.pid);
  std::string events =
      "# Memory Events\n# Time     Ptr                  Size        MemSpace      Op         Name\n";
  std::map<std::string_view, SpaceUsage> spaces;
  for (const Row& row : rows) {
    const double time = row.ns * seconds_per_ns;
    const std::string name = printable(row.label.substr(0, longest_label));
    if (row.operation == operations::push) {
      events += fmt::format("{:f} PushRegion {} {{\n", time, name);
    } else if (row.operation == operations::pop) {
      events += fmt::format("{:f} }} PopRegion \n", time);
    } else if (row.operation == operations::limit) {
      warn(fmt::format(
          "the events of rank {} end at {}, where their list was full; measure with -t to keep them all",
          process.rank, seconds(time)));
    } else {
      const bool frees = row.operation == operations::deallocate;
      const double change = frees ? 0 - row.bytes : row.bytes;
      events += fmt::format("{:f} {:#16x} {:14.0f} {:>16} {:10} {}\n", time, row.exact.address, change,
                            printable(row.space), frees ? "DeAllocate" : "Allocate", name);
      SpaceUsage& usage = spaces[row.space];
      if (usage.live + change < 0) continue;
      usage.live += change;
      usage.high_water = std::max(usage.high_water, usage.live);
      usage.rows += fmt::format("{:f} {:.1f} {:.1f} {:.1f}\n", time, usage.live / bytes_per_mib,
                                usage.high_water / bytes_per_mib, row.process_kib / 1024);
    }
  }
  add(stem + ".mem_events", events);
  for (const auto& [name, usage] : spaces) {
    add(fmt::format("{}-{}.memspace_usage", stem, file_name_part(name)),
        fmt::format("# Space {}\n# Time(s)  Size(MB)   HighWater(MB)   HighWater-Process(MB)\n{}",
                    printable(name), usage.rows));
  }
}

}  // namespace

void write_kokkos_memory(const Analysis& analysis, const AddFile& add) {
  require_kokkos(analysis.experiment());
  std::map<std::uint32_t, std::vector<Row>> by_process;
  for_each_row<schema::kokkos::EventRow>(analysis, [&](const Row& row) {
    if (row.thread->process) by_process[*row.thread->process].push_back(row);
  });
  if (by_process.empty())
    throw Error("the chosen ranks allocated nothing through Kokkos, and pushed no region");
  for (auto& [process, rows] : by_process) {
    std::ranges::stable_sort(rows, {}, &Row::ns);
    write_process(rows, analysis.run().processes[process], add);
  }
}

}  // namespace sonde::viewer
