// The GPU view as tables, for JSON and CSV.
#include "viewer-cli/views/gpu.hpp"

namespace sonde::viewer {
namespace {

using WorkKind = GpuWork::Kind;

Value known(std::optional<double> value) { return value ? Value(*value) : Value(); }
Value unless_zero(double value) { return value != 0 ? Value(value) : Value(); }

class GpuData {
 public:
  GpuData(const Analysis& analysis, DataWriter& data)
      : analysis_(analysis), tree_(analysis.tree()), profile_(read_gpu_profile(analysis)), data_(data) {}

  void write() {
    data_.table("devices",
                {"rank", "process", "device", "name", "busy_seconds", "idle_seconds", "busy_share"});
    for (const GpuDevice& device : gpu_devices(analysis_)) {
      data_.row({device.stream->rank, device.stream->process.value_or(0), device.number,
                 text_or_nothing(device.name), device.busy, device.idle, device.busy_share()});
    }
    write_work();
    start_table("idleness", {"seconds"});
    for (const GpuIdleness& idle : profile_.idleness) row({idle.seconds}, idle.place);
    start_table("counters", {"kernel", "counter", "value", "per_second"});
    for (const GpuWork& work : profile_.work) {
      for (const GpuCounter& counter :
           is_kernel(work) ? counters_of(work.amounts) : std::vector<GpuCounter>())
        row({name(work.site), counter.name, counter.value, unless_zero(counter.per_second)}, work.from);
    }
    data_.table("stalls", {"function", "file", "line", "reason", "instructions"});
    for (const GpuLine& line : profile_.lines) {
      const Site& site = tree_.site(line.line);
      for (const auto& [reason, amount] : line.amounts.between("GINS:STL_", "")) {
        if (reason != "ANY")
          data_.row({name(line.function), text_or_nothing(site.file), number_or_nothing(site.line), reason,
                     amount});
      }
    }
  }

 private:
  void write_work() {
    start_table("kernels",
                {"name", "launches", "seconds", "shortest_seconds", "longest_seconds", "grid", "block",
                 "blocks", "block_threads", "registers", "shared_bytes", "occupancy", "idle_seconds"});
    for (const GpuWork& work : profile_.work) {
      if (!is_kernel(work)) continue;
      row({name(work.site), work.count, work.seconds, unless_zero(work.shortest), unless_zero(work.longest),
           text_or_nothing(work.grid), text_or_nothing(work.block), known(work.per_launch("GKER:BLKS_ACUMU")),
           known(work.per_launch("GKER:BLK_THR_ACUMU")), known(work.per_launch("GKER:THR_REG_ACUMU")),
           work.per_launch("GKER:BLK_SM_ACUMU").value_or(0), known(work.occupancy()), work.idle},
          work.from);
    }
    start_table("copies", {"kind", "sort", "count", "seconds", "bytes", "bytes_per_second",
                           "blocking_seconds", "pageable_seconds", "idle_seconds"});
    for (const GpuWork& work : profile_.work) {
      const auto of_copy = [&](std::string_view metric) {
        return work.kind == WorkKind::copy ? work.amounts[metric] : 0;
      };
      if (!is_transfer(work)) continue;
      row({kind_name(work.kind), text_or_nothing(work.sorts()), work.count, work.seconds, work.bytes,
           unless_zero(share_of(work.bytes, work.seconds)), of_copy("GXCOPY_BLOCKING (sec)"),
           of_copy("GXCOPY_PAGEABLE (sec)"), work.idle},
          work.from);
    }
    start_table("calls", {"kind", "sort", "count", "seconds", "bytes", "idle_seconds"});
    for (const GpuWork& work : profile_.work) {
      if (is_host_call(work))
        row({kind_name(work.kind), text_or_nothing(work.sorts()), work.count, work.seconds, work.bytes,
             work.idle},
            work.from);
    }
  }

  Value name(SiteId site) const { return site == SiteId::root ? Value() : tree_.site(site).full_name(); }

  void start_table(std::string_view key, std::vector<std::string> columns) {
    columns.insert(columns.end(), {"function", "file", "line", "callee"});
    data_.table(key, std::move(columns));
  }

  void row(std::vector<Value> values, const ProgramPlace& place) {
    const Site& line = tree_.site(place.line);
    values.insert(values.end(), {name(place.function), text_or_nothing(line.file),
                                 number_or_nothing(line.line), name(place.callee)});
    data_.row(values);
  }

  const Analysis& analysis_;
  const CallTree& tree_;
  GpuProfile profile_;
  DataWriter& data_;
};

}  // namespace

void write_gpu(const Analysis& analysis, const ViewOptions& /*options*/, DataWriter& data) {
  require_gpu_data(analysis);
  GpuData(analysis, data).write();
}

}  // namespace sonde::viewer
