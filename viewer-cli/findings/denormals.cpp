// Meeting a denormal is not losing time to it. A sample counts only if a register that its loop computes with
// held one, and only on a processor that the runtime has found to be slow with them.

#include <fmt/format.h>

#include <map>

#include "common/schema/processor.hpp"
#include "viewer-cli/findings/code_evidence.hpp"
#include "viewer-cli/model/source_table.hpp"

namespace sonde::viewer {
namespace {

constexpr FindingKind denormals{.name = "denormals", .replaces = {Symptom::hot_code}};

std::string_view way_to_flush(const CodeFunction& function) {
  if (function.producer.starts_with("GNU Fortran")) return "call ieee_set_underflow_mode(.false.)";
  return function.is_for_arm() ? "set FZ, bit 24 of FPCR, with _FPU_SETCW"
                               : "call _mm_setcsr(_mm_getcsr() | 0x8040)";
}

}  // namespace

double denormal_share_of(const CodeEvidence& code, const LoopCosts& costs) {
  // By chance, one normal double in 256 looks like a denormal.
  constexpr double least_share = 0.1;
  // Some cores need microcode for them, and take thirty times as long. Others take a cycle or two more, which
  // only a chain of dependent operations feels.
  constexpr std::size_t longest_chain = 32;
  const CodeLoop& loop = code.loop_of(costs);
  const bool is_chain =
      loop.dependence == Dependence::recurrence && loop.instructions.size() <= longest_chain;
  const double least_slowdown = is_chain ? 1.25 : 4;
  if (code.code.processor.denormal_slowdown < least_slowdown) return 0;
  const std::uint64_t registers = loop.float_registers;
  struct Seen {
    double samples = 0, ns = 0;
  };
  std::map<std::uint64_t, Seen> by_register;
  for_each_row<schema::processor::DenormalRow>(code.analysis(), [&](const auto& row) {
    const std::uint64_t number = row.exact.vector_register;
    if (number >= 64 || (registers >> number & 1) == 0 || !costs.by_line.contains(row.node)) return;
    by_register[number].samples += row.samples;
    by_register[number].ns += row.ns;
  });
  Seen most;
  for (const auto& [number, seen] : by_register) most = std::ranges::max(most, seen, {}, &Seen::ns);
  const double share = std::min(share_of(most.ns * 1e-9, costs.own * code.evidence.seconds_per_unit), 1.0);
  return most.samples >= least_samples && share >= least_share ? share : 0;
}

void find_denormals(const CodeEvidence& code, std::vector<Finding>& findings) {
  const double slowdown = code.code.processor.denormal_slowdown;
  Gains gains;
  for (const LoopCosts& costs : code.loops) {
    if (costs.own < least_samples * code.analysis().metric().sample_weight) continue;
    // Only multiplications and divisions are slow on every core that is slow at all.
    double multiplying = 0;
    for (const auto& [index, cost] : costs.by_instruction) {
      const CodeInstruction& one = code.code.instructions[index];
      if (one.computes_floats() && one.operation != Operation::add) multiplying += cost.own;
    }
    const double affected = std::min(multiplying, costs.own * denormal_share_of(code, costs));
    if (affected > 0) gains.push_back({&costs, affected * (1 - 1 / slowdown)});
  }
  if (gains.empty()) return;
  const LoopCosts& first = *gains.front().costs;
  findings.push_back(code.placed(
      {.kind = denormals,
       .headline = "Denormal numbers in " + code.place_of(first.example),
       .detail =
           fmt::format("{} of the samples there found one in a register, and this processor multiplies them "
                       "{:.1f} times as slowly.",
                       percent(denormal_share_of(code, first)), slowdown),
       .remedy = fmt::format("Flush them to zero: link with -ffast-math, or {} in each thread.",
                             way_to_flush(code.function_of(first)))},
      gains));
}

}  // namespace sonde::viewer
