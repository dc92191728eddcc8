// Prints the records of MPI calls in a measurement directory, a line of JSON for each rank.
#include <iostream>

#include "hpcrun-like/format/reader.hpp"

namespace {

using namespace sonde::measurement;

template <class First, class... Rest>
void print_list(First first, Rest... rest) {
  std::cout << '[' << +first;
  ((std::cout << ',' << +rest), ...);
  std::cout << ']';
}

template <class Items, class Print>
void print_all(const char* key, const Items& items, Print print) {
  std::cout << ",\"" << key << "\":[";
  for (const auto& item : items) {
    if (&item != items.data()) std::cout << ',';
    print(item);
  }
  std::cout << ']';
}

void print(const MpiRecord& record) {
  std::cout << "{\"rank\":" << record.rank << ",\"is_finalized\":" << record.is_finalized
            << ",\"application\":";
  print_list(record.application.from_ns, record.application.to_ns);
  const auto& losses = record.losses;
  std::cout << ",\"losses\":";
  print_list(losses.one_sided, losses.file, losses.other, losses.unnumbered, losses.unrecorded);
  print_all("kept", record.kept, [](const auto& span) { print_list(span.from_ns, span.to_ns); });
  print_all("calls", record.calls, [](const auto& call) {
    print_list(call.entry_ns, call.exit_ns, call.thread, call.node, static_cast<int>(call.kind));
  });
  print_all("operations", record.operations, [](const auto& one) {
    print_list(static_cast<int>(one.kind), one.communicator, one.peer, one.tag, one.number, one.posted_ns,
               one.posted_by, one.completed_by);
  });
  print_all("samples", record.samples, [](const auto& sample) {
    print_list(sample.time_ns, sample.weight_ns, sample.node, sample.is_blocked);
  });
  std::cout << "}\n";
}

}  // namespace

int main(int count, char** words) {
  if (count != 2) return 2;
  try {
    for (const auto& file : find_process_files(words[1])) {
      if (const Process process = read_process(file); process.mpi) print(*process.mpi);
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
