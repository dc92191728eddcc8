// The file of Python's pstats: one dictionary in the `marshal` format,
//   {(file, line, name): (outermost calls, calls, own time, all time, {caller: (calls, outermost, own,
//   all)})}
// A sampling profiler counts no calls, so the number of samples under a function stands for them.
#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "common/text.hpp"
#include "viewer-cli/export/exports.hpp"
#include "viewer-cli/views/outline.hpp"

namespace sonde::viewer {
namespace {

using Key = std::tuple<std::string, std::uint32_t, std::string>;

struct Times {
  double own = 0;
  double all = 0;
  std::size_t active = 0;  // how often it is on the stack, so that recursion counts once

  void enter(const Cost& cost) {
    own += cost.exclusive;
    if (active++ == 0) all += cost.inclusive;
  }
  void leave() { --active; }
};

struct Function {
  const Key* key = nullptr;
  std::size_t number = 0;
  Times times;
  std::map<std::size_t, Times> callers;
};

// Sites with the same key are one function.
class Functions {
 public:
  explicit Functions(const CallTree& tree) : tree_(tree), by_site_(tree.sites.size()) {}

  Function& at(SiteId id) {
    Function*& function = by_site_[index_of(id)];
    if (function != nullptr) return *function;
    const Site& site = tree_.site(id);
    const std::string_view file = !site.file.empty() ? site.file : !site.module.empty() ? site.module : "~";
    const auto [place, is_new] = by_key_.try_emplace(
        {printable(file), site.line, id == SiteId::root ? "all threads" : printable(site.full_name())});
    function = &place->second;
    if (is_new) {
      *function = {&place->first, all.size()};
      all.push_back(function);
    }
    return *function;
  }

  std::vector<const Function*> all;

 private:
  const CallTree& tree_;
  std::vector<Function*> by_site_;
  std::map<Key, Function> by_key_;
};

class Writer {
 public:
  Writer(Output& output, double sample_weight) : output_(output), sample_weight_(sample_weight) {}

  void key(const Key& key) {
    const auto& [file, line, name] = key;
    put('(', 3);
    text(file);
    put('i', static_cast<std::int32_t>(std::min<std::uint32_t>(line, INT32_MAX)));
    text(name);
  }

  // The first four items of a tuple.
  void figures(std::int32_t size, const Times& times) {
    const double samples = sample_weight_ > 0 ? std::round(times.all / sample_weight_) : 1;
    const auto calls = static_cast<std::int32_t>(std::clamp<double>(samples, 1, INT32_MAX));
    put('(', size);
    put('i', calls);
    put('i', calls);
    put('g', times.own);
    put('g', times.all);
  }

 private:
  template <class T>
  void put(char tag, T value) {
    output_.write({&tag, 1});
    output_.write({reinterpret_cast<const char*>(&value), sizeof value});
  }

  void text(const std::string& text) {
    put('u', static_cast<std::int32_t>(text.size()));
    output_.write(text);
  }

  Output& output_;
  double sample_weight_;
};

}  // namespace

void write_pstats(const Analysis& analysis, Output& output) {
  // SnakeViz draws only one root, and pstats refuses a file with no function.
  Functions functions(analysis.tree());
  Function& root = functions.at(SiteId::root);
  std::vector<Function*> stack{&root};
  Outline outline(analysis, Shape::calls);
  const auto enter = [&](Row& row) {
    const Cost& cost = row.costs[0];
    if (cost.inclusive == 0) return false;
    if (stack.size() == 1) root.times.all += cost.inclusive;
    Function& function = functions.at(row.site);
    function.times.enter(cost);
    function.callers[stack.back()->number].enter(cost);
    stack.push_back(&function);
    return true;
  };
  outline.walk(outline.root(), enter, [&](Row& row) {
    if (&row == &outline.root()) return;
    Function& function = *stack.back();
    stack.pop_back();
    function.times.leave();
    function.callers[stack.back()->number].leave();
  });

  Writer writer(output, analysis.metric().sample_weight);
  output.write("{");
  for (const Function* function : functions.all) {
    writer.key(*function->key);
    writer.figures(5, function->times);
    output.write("{");
    for (const auto& [caller, times] : function->callers) {
      writer.key(*functions.all[caller]->key);
      writer.figures(4, times);
    }
    output.write("0");
  }
  output.write("0");
}

}  // namespace sonde::viewer
