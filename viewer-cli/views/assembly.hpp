#pragma once

// The instructions of the hot functions, with their costs and their source lines.

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "viewer-cli/model/loop_costs.hpp"
#include "viewer-cli/report/report.hpp"
#include "viewer-cli/views/source.hpp"
#include "viewer-cli/views/view_options.hpp"

namespace sonde::viewer {

class Assembly {
 public:
  struct Function {
    std::uint32_t number = 0;  // in the machine code
    SiteId site = SiteId::root;
    double own = 0;
    double in_loops = 0;  // with what they call directly
    std::vector<LoopCosts> loops;
  };

  struct Listed {
    Line line;
    double cost = 0;
    SiteId site = SiteId::root;  // of its line, if that has a cost
  };

  explicit Assembly(const Analysis& analysis);

  // The costliest first.
  const std::vector<Function>& functions() const { return functions_; }
  // The position of the function in which a site costs most.
  std::optional<std::size_t> function_of(SiteId site) const;

  Line title(const Function& function) const;
  static Line heading();
  // Loops that cost less than `least_cost` are left out, and so are the long stretches of the others that do.
  std::vector<Listed> listing(const Function& function, int width, double least_cost) const;
  void publish(std::span<const Function* const> functions, Report& report) const;

 private:
  const Analysis& whole() const { return unpruned_ ? *unpruned_ : analysis_; }
  std::vector<std::uint32_t> chosen_instructions(const Function& function, double least_cost) const;
  std::string summary_of(const LoopCosts& costs) const;
  std::string_view source_of(const CodeInstruction& instruction) const;

  const Analysis& analysis_;
  std::optional<Analysis> unpruned_;
  MachineCode code_;
  std::vector<Charge> charges_;
  std::vector<Function> functions_;
  mutable std::map<std::string_view, std::optional<Listing>> sources_;
};

void report_assembly(const Analysis& analysis, const ViewOptions& options, Report& report);

}  // namespace sonde::viewer
