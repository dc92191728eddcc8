#include "prof-db/input/call_graph.hpp"

#include <algorithm>
#include <queue>

namespace sonde::prof {
namespace {

// Paths can outnumber pairs exponentially. Past these limits a function's callees go under its other paths.
constexpr double least_share = 1e-5;
constexpr std::size_t most_paths = 200'000;
constexpr std::uint32_t most_depth = 200;

constexpr double instant = 1e-15;  // keeps a share of no time from being 0/0

class Unfolder {
 public:
  explicit Unfolder(CallGraph graph) : calls_(std::move(graph.calls)) {
    for (const CallCosts& costs : graph.functions) {
      functions_.push_back({.original = static_cast<std::uint32_t>(functions_.size()), .costs = costs});
      total_ += costs.own_seconds;
    }
    outside_ = functions_.size();
    functions_.emplace_back();
    for (std::uint32_t call = 0; call < calls_.size(); ++call) link(call);
    for (std::uint32_t function = 0; function < outside_; ++function) add_calls_from_outside(function);
    for (std::uint32_t function = 0; function < outside_; ++function) balance_own_time(function);
    for (const std::uint32_t call : std::vector(functions_[outside_].out)) split_launcher(call);
  }

  std::vector<CallPath> unfold() && {
    nodes_.push_back({.function = outside_});
    expand(0);
    grow();
    // A circle of calls that nothing leads to.
    for (std::uint32_t function = 0; function < outside_; ++function) {
      if (functions_[function].is_expanded) continue;
      add_node(0, add_call(outside_, function, {.all_seconds = functions_[function].costs.all_seconds}));
      grow();
    }
    return paths();
  }

 private:
  struct Function {
    std::uint32_t original = 0;
    CallCosts costs;
    std::vector<std::uint32_t> in, out;  // calls
    bool is_expanded = false;
  };

  struct Node {
    std::uint32_t parent = 0;
    std::uint32_t function = 0;
    std::uint32_t call = 0;
    std::uint32_t depth = 0;
    double weight = 1;  // about the time under this path
  };

  void link(std::uint32_t call) {
    functions_[calls_[call].caller].out.push_back(call);
    functions_[calls_[call].callee].in.push_back(call);
  }

  std::uint32_t add_call(std::uint32_t caller, std::uint32_t callee, CallCosts costs) {
    calls_.push_back({caller, callee, costs});
    link(calls_.size() - 1);
    return calls_.size() - 1;
  }

  // A call from a function that began before the profile did is in no pair.
  void add_calls_from_outside(std::uint32_t function) {
    CallCosts rest = functions_[function].costs;
    for (const std::uint32_t index : functions_[function].in) {
      const CallGraph::Call& call = calls_[index];
      rest.calls -= call.costs.calls;
      rest.own_seconds -= call.costs.own_seconds;
      if (call.caller != function) rest.all_seconds -= call.costs.all_seconds;
    }
    rest.own_seconds = std::max(rest.own_seconds, 0.0);
    rest.all_seconds = std::max(rest.all_seconds, rest.own_seconds);
    if (rest.calls > 0 || functions_[function].in.empty()) add_call(outside_, function, rest);
  }

  // The function's own figure counts, should its pairs disagree.
  void balance_own_time(std::uint32_t index) {
    const Function& function = functions_[index];
    double sum = 0;
    for (const std::uint32_t call : function.in) sum += calls_[call].costs.own_seconds;
    for (const std::uint32_t call : function.in) {
      double& seconds = calls_[call].costs.own_seconds;
      seconds = function.costs.own_seconds * (sum > 0 ? seconds / sum : 1.0 / function.in.size());
    }
  }

  // `exec` runs the script, and within that every module that is imported. A callee that takes all of such a
  // function's time can only be the outermost call's, and the others must lie beneath it.
  void split_launcher(std::uint32_t from_outside) {
    constexpr double nearly_all = 0.99;
    const std::uint32_t inner = calls_[from_outside].callee;
    const double seconds = functions_[inner].costs.all_seconds;
    std::vector<std::uint32_t>& out = functions_[inner].out;
    const auto script = std::ranges::find_if(out, [&](std::uint32_t call) {
      return calls_[call].callee != inner && calls_[call].costs.all_seconds > nearly_all * seconds;
    });
    if (calls_[from_outside].costs.calls != 1 || functions_[inner].in.size() == 1 || script == out.end())
      return;
    const std::uint32_t call = *script;
    out.erase(script);
    std::erase(functions_[inner].in, from_outside);
    functions_[inner].costs.all_seconds = 0;
    for (const std::uint32_t other : functions_[inner].in) {
      functions_[inner].costs.all_seconds += calls_[other].costs.all_seconds;
    }
    calls_[from_outside].costs.all_seconds = seconds;
    calls_[from_outside].callee = calls_[call].caller = functions_.size();
    functions_.push_back({functions_[inner].original, {.all_seconds = seconds}, {from_outside}, {call}});
  }

  void add_node(std::uint32_t parent, std::uint32_t call) {
    const Node above = nodes_[parent];
    const double seconds = calls_[call].costs.all_seconds;
    const double whole = functions_[above.function].costs.all_seconds;
    const double weight = parent == 0 ? seconds : above.weight * (seconds < whole ? seconds / whole : 1);
    nodes_.push_back({parent, calls_[call].callee, call, above.depth + 1, std::max(weight, instant)});
    waiting_.emplace(weight, nodes_.size() - 1);
  }

  void expand(std::uint32_t node) {
    Function& function = functions_[nodes_[node].function];
    function.is_expanded = true;
    for (const std::uint32_t call : function.out) add_node(node, call);
  }

  bool is_worth_repeating(const Node& node) const {
    if (node.weight < least_share * total_ || nodes_.size() > most_paths || node.depth > most_depth)
      return false;
    for (std::uint32_t above = node.parent; above != 0; above = nodes_[above].parent) {
      if (nodes_[above].function == node.function) return false;
    }
    return true;
  }

  // Heaviest first, so that the one path which every function is sure of is its main one.
  void grow() {
    while (!waiting_.empty()) {
      const std::uint32_t node = waiting_.top().second;
      waiting_.pop();
      if (!functions_[nodes_[node].function].is_expanded || is_worth_repeating(nodes_[node])) expand(node);
    }
  }

  std::vector<CallPath> paths() const {
    std::vector<double> weights(calls_.size());
    for (std::size_t node = 1; node < nodes_.size(); ++node) {
      weights[nodes_[node].call] += nodes_[nodes_[node].parent].weight;
    }
    std::vector<std::uint32_t> callers(functions_.size());
    for (const CallGraph::Call& call : calls_) callers[call.callee] += call.caller != call.callee ? 1 : 0;

    std::vector<CallPath> result(1);
    for (std::size_t index = 1; index < nodes_.size(); ++index) {
      const Node& node = nodes_[index];
      const CallCosts& costs = calls_[node.call].costs;
      const double share = nodes_[node.parent].weight / weights[node.call];
      result.push_back({node.parent, functions_[node.function].original, costs.calls * share,
                        costs.own_seconds * share,
                        result[node.parent].is_estimate || callers[nodes_[node.parent].function] > 1});
    }
    return result;
  }

  std::vector<CallGraph::Call> calls_;
  std::vector<Function> functions_;
  std::uint32_t outside_ = 0;  // the caller of all that has none
  double total_ = 0;
  std::vector<Node> nodes_;
  std::priority_queue<std::pair<double, std::uint32_t>> waiting_;
};

}  // namespace

std::vector<CallPath> unfold(CallGraph graph) { return Unfolder(std::move(graph)).unfold(); }

}  // namespace sonde::prof
