// The Trace Event format of Chrome and Perfetto. A frame begins where it first appears on a thread's stack,
// and ends where it is gone. Each process is a group of tracks, and each thread and GPU stream a track.
// Messages are arrows between them, and the critical path has a track of its own.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "viewer-cli/export/exports.hpp"
#include "viewer-cli/model/traces.hpp"
#include "viewer-cli/text/json.hpp"
#include "viewer-cli/text/names.hpp"
#include "viewer-cli/topics/gpu/model.hpp"
#include "viewer-cli/topics/mpi/replayed.hpp"

namespace sonde::viewer {
namespace {

std::string process_name(const RunFacts& run, const Thread& thread) {
  std::string rank = fmt::format("rank {}", thread.rank);
  if (!run.is_child(thread)) return rank;
  return fmt::format("{} child {}", rank, base_name(run.processes[*thread.process].program));
}

// An arrow needs a slice at each end, and the samples may have left none there.
void write_messages(const Analysis& analysis, const std::map<const Thread*, std::string>& tracks,
                    Output& output) {
  std::size_t id = 0;
  for (const TracedMessage& message : read_traced_messages(analysis)) {
    if (!tracks.contains(message.sender) || !tracks.contains(message.receiver)) continue;
    if (const Stretch stretch = analysis.settings().stretch;
        message.sent < stretch.from || message.received > stretch.to)
      continue;
    const auto write_end = [&](const Thread* thread, double time, std::string_view name,
                               std::string_view phase) {
      const std::string place =
          fmt::format(R"({}, "ts": {:.3f})", tracks.at(thread), time * microseconds_per_second);
      output.write(
          fmt::format(",\n"
                      R"({{"ph": "X", {}, "dur": 0, "cat": "mpi", "name": "{}"}})",
                      place, name));
      output.write(
          fmt::format(",\n"
                      R"({{"ph": {}, {}, "id": {}, "cat": "mpi", "name": "message"}})",
                      phase, place, id));
    };
    ++id;
    write_end(message.sender, message.sent, "send", R"("s")");
    write_end(message.receiver, message.received, "receive", R"("f", "bp": "e")");
  }
}

void write_critical_path(const Analysis& analysis, std::size_t process, std::size_t track, Output& output) {
  const std::vector<PathLeg> path = read_path_legs(analysis);
  if (path.empty()) return;
  output.write(
      fmt::format(",\n"
                  R"({{"ph": "M", "name": "process_name", "pid": {}, "args": {{"name": "critical path"}}}})",
                  process));
  double last = 0;
  for (const PathLeg& leg : path) {
    // Slices that overlap, even by a rounding, would nest.
    constexpr double apart = 2e-9;
    const Stretch part = analysis.settings().stretch.within({leg.start, leg.end});
    if (part.length() <= 0) continue;
    const double start = std::max(part.from, last + apart);
    last = std::max(part.to, start);
    output.write(
        fmt::format(",\n"
                    R"({{"ph": "X", "pid": {}, "tid": {}, "ts": {:.3f}, "dur": {:.3f}, "name": "rank {}"}})",
                    process, track, start * microseconds_per_second, (last - start) * microseconds_per_second,
                    leg.thread->rank));
  }
}

}  // namespace

void write_chrome_trace(const Analysis& analysis, Output& output) {
  const Traces traces(analysis, Traces::Lanes::all);
  const CallTree& tree = analysis.tree();
  std::vector<std::string> names(tree.sites.size());
  output.write(fmt::format(R"({{"displayTimeUnit": "ms", "otherData": {{"title": {}}}, "traceEvents": [)",
                           json_string(analysis.experiment().title)));
  std::size_t process = 0;
  std::map<const Thread*, std::string> tracks;
  for (std::size_t lane = 0; lane < traces.lanes().size(); ++lane) {
    const Thread& thread = *traces.lanes()[lane];
    const Thread* previous = lane > 0 ? traces.lanes()[lane - 1] : nullptr;
    if (previous == nullptr || previous->rank != thread.rank || previous->process != thread.process) {
      output.write(
          fmt::format("{}\n"
                      R"({{"ph": "M", "name": "process_name", "pid": {}, "args": {{"name": {}}}}})",
                      lane > 0 ? "," : "", ++process, json_string(process_name(analysis.run(), thread))));
    }
    const auto device = device_of(analysis, thread);
    const std::string& track = tracks[&thread] = fmt::format(R"("pid": {}, "tid": {})", process, lane + 1);
    output.write(
        fmt::format(",\n"
                    R"({{"ph": "M", "name": "thread_name", {}, "args": {{"name": "{} {}"}}}})",
                    track,
                    device             ? fmt::format("GPU {} stream", *device)
                    : thread.is_stream ? "GPU stream"
                                       : "thread",
                    thread.number));

    std::vector<SiteId> open;
    const auto move_to = [&](const std::vector<Node>& stack, double time) {
      const std::size_t kept =
          std::ranges::mismatch(open, stack, {}, {}, [&](Node frame) { return tree[frame].site; }).in1 -
          open.begin();
      const std::string place = fmt::format(R"({}, "ts": {:.3f})", track, time * microseconds_per_second);
      for (; open.size() > kept; open.pop_back()) output.write(",\n{\"ph\": \"E\", " + place + "}");
      for (const Node frame : std::span(stack).subspan(kept)) {
        std::string& name = names[index_of(open.emplace_back(tree[frame].site))];
        if (name.empty()) name = json_string(tree.site_at(frame).short_name());
        output.write(
            fmt::format(",\n"
                        R"({{"ph": "B", {}, "name": {}}})",
                        place, name));
      }
    };
    double last = 0;
    traces.for_each_stretch(lane, analysis.settings().stretch, [&](double start, double end, Node node) {
      move_to(tree.stack(node), start);
      last = end;
    });
    move_to({}, last);
  }
  write_messages(analysis, tracks, output);
  write_critical_path(analysis, process + 1, traces.lanes().size() + 1, output);
  output.write("\n]}\n");
}

}  // namespace sonde::viewer
