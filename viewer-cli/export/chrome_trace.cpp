// The Trace Event format of Chrome and Perfetto. A frame begins where it first appears on a thread's stack,
// and ends where it is gone. Each process is a group of tracks, and each thread and GPU stream a track.

#include <fmt/format.h>

#include <algorithm>

#include "viewer-cli/export/exports.hpp"
#include "viewer-cli/model/gpu.hpp"
#include "viewer-cli/model/traces.hpp"
#include "viewer-cli/text/data.hpp"
#include "viewer-cli/text/names.hpp"

namespace sonde::viewer {
namespace {

std::string process_name(const RunFacts& run, const Thread& thread) {
  std::string rank = fmt::format("rank {}", thread.rank);
  if (!run.is_child(thread)) return rank;
  return fmt::format("{} child {}", rank, base_name(run.processes[*thread.process].program));
}

}  // namespace

void write_chrome_trace(const Analysis& analysis, Output& output) {
  const Traces traces(analysis);
  const CallTree& tree = analysis.tree();
  std::vector<std::string> names(tree.sites.size());
  output.write(fmt::format(R"({{"displayTimeUnit": "ms", "otherData": {{"title": {}}}, "traceEvents": [)",
                           json_string(analysis.experiment().title)));
  std::size_t process = 0;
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
    const std::string track = fmt::format(R"("pid": {}, "tid": {})", process, lane + 1);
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
    traces.for_each_stretch(lane, [&](double start, double end, Node node) {
      move_to(tree.stack(node), start);
      last = end;
    });
    move_to({}, last);
  }
  output.write("\n]}\n");
}

}  // namespace sonde::viewer
