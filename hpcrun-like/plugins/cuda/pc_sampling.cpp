#include "hpcrun-like/plugins/cuda/pc_sampling.hpp"

#include <algorithm>
#include <utility>

#include "common/schema/gpu_stalls.hpp"
#include "hpcrun-like/plugins/cuda/search.hpp"

namespace sonde::cuda {
namespace {

constexpr std::size_t gathered_instructions = 8192;
constexpr std::size_t fetched_instructions = 1024;

namespace stalls = schema::gpu::stalls;

// By the hardware's names.
constexpr std::pair<std::string_view, schema::gpu::Stall> stall_classes[] = {
    {"selected", stalls::none},
    {"not_selected", stalls::not_selected},
    {"no_instructions", stalls::fetch},
    {"branch_resolving", stalls::fetch},
    {"wait", stalls::dependency},
    {"short_scoreboard", stalls::dependency},
    {"long_scoreboard", stalls::global_memory},
    {"tex_throttle", stalls::texture},
    {"barrier", stalls::barrier},
    {"membar", stalls::barrier},
    {"warpgroup_arrive", stalls::barrier},
    {"imc_miss", stalls::constant_memory},
    {"math_pipe_throttle", stalls::pipe},
    {"mio_throttle", stalls::throttle},
    {"lg_throttle", stalls::throttle},
    {"drain", stalls::throttle},
    {"sleeping", stalls::sleep},
};

// Null for the counters that are no reason, and for those that count a part of another's samples again.
const schema::gpu::Stall* class_of(std::string_view name) {
  for (const std::string_view prefix : {"smsp__pcsamp_warps_issue_stalled_", "smsp__pcsamp_warp_stall_"}) {
    if (!name.starts_with(prefix) || name.ends_with("_not_issued")) continue;
    const auto* found = std::ranges::find(stall_classes, name.substr(prefix.size()),
                                          [](const auto& row) { return row.first; });
    return found != std::end(stall_classes) ? &found->second : &stalls::other;
  }
  return nullptr;
}

bool disable(CUcontext handle) {
  CUpti_PCSamplingDisableParams request{CUpti_PCSamplingDisableParamsSize, nullptr, handle};
  return cupti.PCSamplingDisable(&request) == CUPTI_SUCCESS;
}

}  // namespace

void PcSampling::Samples::allocate(std::size_t instructions, std::size_t reasons) {
  instructions_.resize(instructions);
  reasons_.resize(instructions * reasons);
  for (std::size_t i = 0; i < instructions; ++i)
    instructions_[i] = {.size = sizeof(CUpti_PCSamplingPCData), .stallReason = reasons_.data() + i * reasons};
  data_ = {.size = sizeof data_, .collectNumPcs = instructions, .pPcData = instructions_.data()};
}

PcSampling::PcSampling(Cubins& cubins, std::uint32_t exponent, bool is_continuous, const char* event)
    : cubins_(cubins),
      exponent_(exponent),
      is_continuous_(is_continuous),
      event_(event),
      instructions_metric_(define(schema::gpu::instructions)),
      stalled_metric_(define(schema::gpu::stalled)),
      total_metric_(define(schema::gpu::total_samples)),
      dropped_metric_(define(schema::gpu::dropped_samples)) {
  const auto is_nccl = [](const std::string& path) { return is_named(path, "libnccl."); };
  if (!is_continuous && std::ranges::any_of(loaded_libraries(), is_nccl))
    tell(
        "pc runs kernels one at a time, and NCCL's may then wait for ever; if so, use "
        "gpu=cuda,pc=continuous");
}

void PcSampling::note_graph_launch() {
  const std::lock_guard locked(lock_);
  if (!is_continuous_ && !contexts_.empty() && !std::exchange(has_told_of_graphs_, true))
    tell("the kernels of a CUDA graph get no samples of instructions; for those, use gpu=cuda,pc=continuous");
}

std::uint32_t PcSampling::define(const schema::Metric& metric) const {
  return sonde_runtime_define_metric(metric, event_, 0);
}

CUptiResult PcSampling::choose_reasons(CUcontext handle, Context& context) const {
  Steps steps;
  std::size_t count = 0;
  CUpti_PCSamplingGetNumStallReasonsParams how_many{CUpti_PCSamplingGetNumStallReasonsParamsSize, nullptr,
                                                    handle, &count};
  steps.call(cupti.PCSamplingGetNumStallReasons, how_many);
  std::vector<std::uint32_t> indices(count);
  std::vector<char> letters(count * CUPTI_STALL_REASON_STRING_SIZE);
  std::vector<char*> names(count);
  for (std::size_t i = 0; i < count; ++i) names[i] = &letters[i * CUPTI_STALL_REASON_STRING_SIZE];
  CUpti_PCSamplingGetStallReasonsParams which{
      CUpti_PCSamplingGetStallReasonsParamsSize, nullptr, handle, count, indices.data(), names.data()};
  if (!steps.call(cupti.PCSamplingGetStallReasons, which)) return steps.result();
  for (std::size_t i = 0; i < count; ++i) {
    const schema::gpu::Stall* stall_class = class_of(names[i]);
    if (stall_class == nullptr) continue;
    context.reasons[indices[i]] = {define({std::string(schema::gpu::stall_prefix).append(stall_class->code)}),
                                   stall_class->code != stalls::none.code};
    context.indices.push_back(indices[i]);
  }
  context.gathered.allocate(gathered_instructions, count);
  context.fetched.allocate(fetched_instructions, count);
  return context.indices.empty() ? CUPTI_ERROR_NOT_SUPPORTED : CUPTI_SUCCESS;
}

CUptiResult PcSampling::configure(CUcontext handle, Context& context) const {
  CUpti_PCSamplingConfigurationInfo settings[] = {
      {CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD},
      {CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON},
      {CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE},
      {CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER}};
  settings[0].attributeData.samplingPeriodData = {exponent_};
  settings[1].attributeData.stallReasonData = {context.indices.size(), context.indices.data()};
  settings[2].attributeData.collectionModeData = {is_continuous_
                                                      ? CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS
                                                      : CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED};
  settings[3].attributeData.samplingDataBufferData = {&context.gathered.data()};
  CUpti_PCSamplingConfigurationInfoParams all{CUpti_PCSamplingConfigurationInfoParamsSize, nullptr, handle,
                                              std::size(settings), settings};
  CUptiResult result = cupti.PCSamplingSetConfigurationAttribute(&all);
  for (const CUpti_PCSamplingConfigurationInfo& setting : settings) {
    if (result == CUPTI_SUCCESS) result = setting.attributeStatus;
  }
  return result;
}

void PcSampling::add_context(CUcontext handle, std::uint32_t device) {
  const std::lock_guard locked(lock_);
  CUpti_PCSamplingEnableParams enable{CUpti_PCSamplingEnableParamsSize, nullptr, handle};
  CUptiResult result = cupti.PCSamplingEnable(&enable);
  if (result == CUPTI_SUCCESS) {
    Context& context = contexts_[handle];
    context.device = device;
    result = choose_reasons(handle, context);
    if (result == CUPTI_SUCCESS) result = configure(handle, context);
    if (result == CUPTI_SUCCESS) return;
    disable(handle);
    contexts_.erase(handle);
  }
  if (!std::exchange(has_warned_, true))
    tell("kernels are timed, but their instructions are not sampled: " + explain(result));
}

void PcSampling::fetch(CUcontext handle, std::uint64_t correlation) {
  const std::lock_guard locked(lock_);
  const auto found = contexts_.find(handle);
  if (found == contexts_.end()) return;
  if (correlation != 0) found->second.last_correlation = correlation;
  drain(handle, found->second);
}

void PcSampling::drain(CUcontext handle, Context& context) {
  const CUpti_PCSamplingData& gathered = context.gathered.data();
  CUpti_PCSamplingData& fetched = context.fetched.data();
  do {
    fetched.totalNumPcs = fetched.remainingNumPcs = fetched.totalSamples = fetched.droppedSamples = 0;
    CUpti_PCSamplingGetDataParams request{CUpti_PCSamplingGetDataParamsSize, nullptr, handle, &fetched};
    const CUptiResult result = cupti.PCSamplingGetData(&request);
    if (result == CUPTI_SUCCESS) {
      record(fetched, context);
    } else if (!std::exchange(has_warned_, true)) {
      tell("samples of instructions were lost: " +
           (result == CUPTI_ERROR_OUT_OF_MEMORY
                ? "the GPU's buffer was full; sample less often, as with gpu=cuda,pc@" +
                      std::to_string(exponent_ + 2)
                : explain(result)));
    }
  } while (fetched.totalNumPcs > 0 && (fetched.remainingNumPcs > 0 || gathered.totalNumPcs > 0));
}

// Switching off leaves the last samples in CUPTI's own buffer.
void PcSampling::finish(CUcontext handle, Context& context) {
  drain(handle, context);
  if (disable(handle) && context.gathered.data().totalNumPcs > 0) record(context.gathered.data(), context);
}

void PcSampling::remove_context(CUcontext handle) {
  const std::lock_guard locked(lock_);
  if (auto context = contexts_.extract(handle)) finish(handle, context.mapped());
}

void PcSampling::remove_all() {
  const std::lock_guard locked(lock_);
  while (!contexts_.empty()) remove_context(contexts_.begin()->first);
}

void PcSampling::record(const CUpti_PCSamplingData& data, const Context& context) {
  if (data.totalNumPcs > 0 || data.totalSamples > 0)
    gpu::with_recorder([&](gpu::Recorder& recorder) { charge_samples(data, context, recorder); });
}

void PcSampling::charge_samples(const CUpti_PCSamplingData& data, const Context& context,
                                gpu::Recorder& recorder) {
  const std::span instructions(data.pPcData, std::min(data.totalNumPcs, data.collectNumPcs));
  std::uint64_t correlation = context.last_correlation;
  const auto charge = [&](const gpu::DeviceFrame& frame, std::uint32_t metric, std::uint64_t amount) {
    recorder.charge(context.device, correlation, gpu::Placeholder::gpu_kernel, frame, metric, amount);
  };
  for (const CUpti_PCSamplingPCData& instruction : instructions) {
    const gpu::DeviceFrame frame =
        cubins_.instruction(instruction.cubinCrc, instruction.functionName, instruction.pcOffset);
    correlation = is_continuous_ ? 0 : instruction.correlationId;
    for (const CUpti_PCSamplingStallReason& stall :
         std::span(instruction.stallReason, instruction.stallReasonCount)) {
      const auto reason = context.reasons.find(std::uint32_t{stall.pcSamplingStallReasonIndex});
      if (reason == context.reasons.end()) continue;
      // As in HPCToolkit, a sample stands for as many instructions as there are cycles in the period.
      const std::uint64_t amount = std::uint64_t{stall.samples} << exponent_;
      charge(frame, instructions_metric_, amount);
      charge(frame, reason->second.metric, amount);
      if (reason->second.is_stall) charge(frame, stalled_metric_, amount);
    }
  }
  charge({}, total_metric_, data.totalSamples);
  charge({}, dropped_metric_, data.droppedSamples);
}

}  // namespace sonde::cuda
