#include "tests/prof-db/building.hpp"

#include <fmt/format.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "common/files.hpp"
#include "common/parallel.hpp"
#include "prof-db/builder.hpp"
#include "prof-db/input/readers.hpp"

namespace sonde::testing {

namespace fs = std::filesystem;
using namespace database;

namespace {

struct Post {
  std::mutex mutex;
  std::condition_variable arrival;
  std::map<std::pair<unsigned, unsigned>, std::deque<std::string>> queues;  // by sender and receiver
};

class ThreadTeam : public prof::Team {
 public:
  ThreadTeam(unsigned member, unsigned size, Post& post) : Team(member, size), post_(post) {}

 private:
  void send(unsigned to, std::string_view bytes) override {
    const std::scoped_lock lock(post_.mutex);
    post_.queues[{member(), to}].emplace_back(bytes);
    post_.arrival.notify_all();
  }

  std::string receive(unsigned from) override {
    std::unique_lock lock(post_.mutex);
    std::deque<std::string>& queue = post_.queues[{from, member()}];
    post_.arrival.wait(lock, [&] { return !queue.empty(); });
    std::string bytes = std::move(queue.front());
    queue.pop_front();
    return bytes;
  }

  Post& post_;
};

std::string label_of(const Database& database, const Context& context) {
  const auto base_name = [](std::string_view path) { return fs::path(path).filename().string(); };
  std::string line = fmt::format("{}:{}", base_name(database.file(context.file).path), context.line);
  if (context.kind == ContextKind::line) return line;
  if (context.kind == ContextKind::loop) return "loop " + line;
  if (context.kind == ContextKind::instruction)
    return fmt::format("{}+{:#x}", base_name(database.module(context.module)), context.offset);
  std::string name(database.name(context));
  return context.relation == Relation::inlined_call ? "[" + name + "]" : name;
}

}  // namespace

void build(const fs::path& input, const fs::path& output, prof::Settings settings, unsigned members) {
  prof::Inputs inputs;
  inputs.push_back(prof::open_input(input, prof::Accept::anything));
  build(inputs, output, std::move(settings), members);
}

void build(const prof::Inputs& inputs, const fs::path& output, prof::Settings settings, unsigned members) {
  settings.output = output;
  settings.verbosity = -1;
  Post post;
  parallel_for(members, members, [&](std::size_t member, unsigned) {
    ThreadTeam team(member, members, post);
    prof::build_database(inputs, settings, team);
  });
}

std::string path_of(const Database& database, ContextId context) {
  std::string path;
  for (; context != ContextId::root; context = database.context(context).parent)
    path.insert(0, "/" + label_of(database, database.context(context)));
  return path.empty() ? path : path.substr(1);
}

Costs costs_of(const Database& database, Scope scope, std::size_t metric) {
  Costs costs;
  for (std::size_t position = 0;
       const double value : database.summary_values(*database.metrics()[metric].sum(scope))) {
    if (value != 0) costs[path_of(database, id_at<ContextId>(position))] += value;
    ++position;
  }
  return costs;
}

std::map<std::string, std::string> files_in(const fs::path& directory) {
  std::map<std::string, std::string> files;
  for (const auto& entry : fs::recursive_directory_iterator(directory)) {
    if (entry.is_regular_file()) files[entry.path().lexically_relative(directory)] = read_file(entry.path());
  }
  return files;
}

std::string notes_of(const Database& database) {
  const Table& notes = database.tables().table("notes");
  std::string text;
  for (std::size_t row = 0; row < notes.rows; ++row) text.append(notes.column("text").text(row)) += '\n';
  return text;
}

}  // namespace sonde::testing
