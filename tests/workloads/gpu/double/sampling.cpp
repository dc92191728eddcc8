// Each kernel gets the same samples: 3 that issue at its first instruction, and at its ninth 5 that wait for
// memory and 2 at a barrier. While a kernel runs, 1,000 bytes a microsecond pass through DRAM for each thread
// of a block, every multiprocessor is active, and the occupancy is 50%.
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "double.hpp"

namespace cuda_double {
namespace {

// CUPTI's indices are not positions in its list.
const std::pair<std::uint32_t, const char*> reasons[] = {
    {0, "smsp__pcsamp_sample_count"},
    {1, "smsp__pcsamp_samples_data_dropped"},
    {12, "smsp__pcsamp_warps_issue_stalled_barrier"},
    {14, "smsp__pcsamp_warps_issue_stalled_long_scoreboard"},
    {15, "smsp__pcsamp_warps_issue_stalled_long_scoreboard_not_issued"},
    {20, "smsp__pcsamp_warps_issue_stalled_selected"},
};

struct Instruction {
  const Function* function;
  std::uint32_t correlation;
  std::uint64_t offset;
  std::vector<CUpti_PCSamplingStallReason> samples;
};

struct PcSession {
  bool is_serialised = false;
  std::set<std::uint32_t> wanted;
  CUpti_PCSamplingData* own_buffer = nullptr;
  std::deque<Instruction> instructions;
};

struct PmSession {
  std::uint32_t device = 0;
  std::uint64_t interval_ns = 0;
  std::uint64_t decoded_ns = 0;  // 0 until it is started
  std::uint64_t stopped_ns = 0;
  bool has_sampled = false;
  std::vector<Work> kernels;
};

// The layout of a counter data image: a count, and that many of these.
struct PmSample {
  std::uint64_t start_ns, end_ns, busy_ns;
  double bytes;
};

auto& pc_sessions = *new std::map<CUcontext, PcSession>;
PmSession* pm_sessions[device_count];
bool profiler_is_initialised = false;

template <class Parameters>
PcSession& pc_session(const Parameters* parameters, std::size_t size) {
  require(parameters->size == size && parameters->pPriv == nullptr,
          "parameters give their size, and no private pointer");
  require(pc_sessions.contains(parameters->ctx), "PC sampling is enabled first");
  return pc_sessions[parameters->ctx];
}

void move_samples(PcSession& session, CUpti_PCSamplingData& data, std::size_t kept) {
  require(data.size == sizeof data, "the buffer for samples gives its size");
  data.totalNumPcs = data.totalSamples = 0;
  for (; session.instructions.size() > kept && data.totalNumPcs < data.collectNumPcs;
       session.instructions.pop_front()) {
    const Instruction& instruction = session.instructions.front();
    CUpti_PCSamplingPCData& out = data.pPcData[data.totalNumPcs++];
    out.cubinCrc = instruction.function->cubin_crc;
    out.functionName = const_cast<char*>(instruction.function->name.c_str());
    out.pcOffset = instruction.offset;
    out.correlationId = session.is_serialised ? instruction.correlation : 0;
    out.stallReasonCount = 0;
    for (const CUpti_PCSamplingStallReason& reason : instruction.samples) {
      const std::uint32_t index = reason.pcSamplingStallReasonIndex;
      if (session.wanted.empty() || session.wanted.contains(index))
        out.stallReason[out.stallReasonCount++] = reason;
      if (index == 0) data.totalSamples += reason.samples;
    }
  }
  data.remainingNumPcs = session.instructions.size() - std::min(kept, session.instructions.size());
}

template <class Parameters>
PmSession& pm_session(const Parameters* parameters, std::size_t size) {
  require(parameters->structSize == size && parameters->pPriv == nullptr,
          "parameters give their size, and no private pointer");
  auto* session = reinterpret_cast<PmSession*>(parameters->pPmSamplingObject);
  require(session != nullptr && std::ranges::count(pm_sessions, session) == 1,
          "PM sampling is enabled first");
  return *session;
}

std::span<PmSample> samples_in(const std::uint8_t* image) {
  auto* count = reinterpret_cast<std::uint64_t*>(const_cast<std::uint8_t*>(image));
  return {reinterpret_cast<PmSample*>(count + 1), *count};
}

}  // namespace

void sample_work(CUcontext context, const Work& work) {
  if (work.function == nullptr) return;
  if (pm_sessions[work.device] != nullptr) pm_sessions[work.device]->kernels.push_back(work);
  const auto session = pc_sessions.find(context);
  if (session == pc_sessions.end()) return;
  session->second.instructions.push_back({work.function, work.correlation, 0, {{0, 3}, {20, 3}}});
  session->second.instructions.push_back(
      {work.function, work.correlation, 0x80, {{0, 7}, {12, 2}, {14, 5}, {15, 4}}});
}

}  // namespace cuda_double

using namespace cuda_double;

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams* parameters) {
  const std::lock_guard locked(lock());
  if (has_quirk("unprivileged")) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
  require(version() >= 26, "before 12.8 no instructions are sampled while kernels are timed");
  require(pc_sessions.try_emplace(parameters->ctx).second, "a context is enabled once");
  pc_session(parameters, CUpti_PCSamplingEnableParamsSize);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams* parameters) {
  const std::lock_guard locked(lock());
  pc_session(parameters, CUpti_PCSamplingGetNumStallReasonsParamsSize);
  *parameters->numStallReasons = std::size(reasons);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams* parameters) {
  const std::lock_guard locked(lock());
  pc_session(parameters, CUpti_PCSamplingGetStallReasonsParamsSize);
  for (std::size_t i = 0; i < std::min(parameters->numStallReasons, std::size(reasons)); ++i) {
    parameters->stallReasonIndex[i] = reasons[i].first;
    std::strncpy(parameters->stallReasons[i], reasons[i].second, CUPTI_STALL_REASON_STRING_SIZE);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams* parameters) {
  const std::lock_guard locked(lock());
  PcSession& session = pc_session(parameters, CUpti_PCSamplingConfigurationInfoParamsSize);
  for (auto& [type, status, data] :
       std::span(parameters->pPCSamplingConfigurationInfo, parameters->numAttributes)) {
    status = CUPTI_SUCCESS;
    if (type == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD)
      require(data.samplingPeriodData.samplingPeriod >= 5 && data.samplingPeriodData.samplingPeriod <= 31,
              "the period is from 5 to 31");
    if (type == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE)
      session.is_serialised =
          data.collectionModeData.collectionMode == CUPTI_PC_SAMPLING_COLLECTION_MODE_KERNEL_SERIALIZED;
    if (type == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER)
      session.own_buffer = static_cast<CUpti_PCSamplingData*>(data.samplingDataBufferData.samplingDataBuffer);
    if (type == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON)
      session.wanted.insert(data.stallReasonData.pStallReasonIndex,
                            data.stallReasonData.pStallReasonIndex + data.stallReasonData.stallReasonCount);
  }
  return CUPTI_SUCCESS;
}

// The last kernel's samples are still in the hardware.
CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams* parameters) {
  const std::lock_guard locked(lock());
  move_samples(pc_session(parameters, CUpti_PCSamplingGetDataParamsSize),
               *static_cast<CUpti_PCSamplingData*>(parameters->pcSamplingData), 2);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams* parameters) {
  const std::lock_guard locked(lock());
  PcSession& session = pc_session(parameters, CUpti_PCSamplingDisableParamsSize);
  require(session.own_buffer != nullptr, "a buffer for samples has been configured");
  move_samples(session, *session.own_buffer, 0);
  pc_sessions.erase(parameters->ctx);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* parameters) {
  require(parameters->structSize == CUpti_Profiler_Initialize_Params_STRUCT_SIZE,
          "parameters give their size");
  profiler_is_initialised = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerDeviceSupported(CUpti_Profiler_DeviceSupported_Params* parameters) {
  if (has_quirk("virtual")) parameters->vGpu = CUPTI_PROFILER_CONFIGURATION_DISABLED;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* parameters) {
  require(profiler_is_initialised, "the profiler is initialised first");
  const char* chosen = std::getenv("CUDA_DOUBLE_CHIP");
  parameters->pChipName = chosen != nullptr ? chosen : "GH100";
  return CUPTI_SUCCESS;
}

// With no image, the real library takes all of the chip's counters to be there.
CUptiResult cuptiPmSamplingGetCounterAvailability(
    CUpti_PmSampling_GetCounterAvailability_Params* parameters) {
  require(pm_sessions[parameters->deviceIndex] == nullptr,
          "the counters are asked for while no session is active");
  parameters->counterAvailabilityImageSize = 0;
  return has_quirk("unprivileged") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params* parameters) {
  const std::lock_guard locked(lock());
  PmSession*& session = pm_sessions[parameters->deviceIndex];
  if (has_quirk("virtual")) return CUPTI_ERROR_UNKNOWN;
  if (session != nullptr || has_quirk("counters-taken")) return CUPTI_ERROR_INVALID_OPERATION;
  session = new PmSession{static_cast<std::uint32_t>(parameters->deviceIndex)};
  parameters->pPmSamplingObject = reinterpret_cast<CUpti_PmSampling_Object*>(session);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params* parameters) {
  CUpti_Profiler_Host_GetNumOfPasses_Params passes{CUpti_Profiler_Host_GetNumOfPasses_Params_STRUCT_SIZE,
                                                   nullptr, parameters->configSize,
                                                   const_cast<std::uint8_t*>(parameters->pConfig)};
  require(cuptiProfilerHostGetNumOfPasses(&passes) == CUPTI_SUCCESS && passes.numOfPasses == 1,
          "the configuration takes one pass");
  CUpti_Device_GetChipName_Params chip{};
  cuptiDeviceGetChipName(&chip);
  const bool has_timer =
      std::strncmp(chip.pChipName, "TU", 2) != 0 && std::strcmp(chip.pChipName, "GA100") != 0;
  require(has_timer || parameters->triggerMode == CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL,
          "Turing and GA100 have no timer");
  pm_session(parameters, CUpti_PmSampling_SetConfig_Params_STRUCT_SIZE).interval_ns =
      parameters->samplingInterval;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataSize(CUpti_PmSampling_GetCounterDataSize_Params* parameters) {
  pm_session(parameters, CUpti_PmSampling_GetCounterDataSize_Params_STRUCT_SIZE);
  parameters->counterDataSize = sizeof(std::uint64_t) + parameters->maxSamples * sizeof(PmSample);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataImageInitialize(
    CUpti_PmSampling_CounterDataImage_Initialize_Params* parameters) {
  pm_session(parameters, CUpti_PmSampling_CounterDataImage_Initialize_Params_STRUCT_SIZE);
  std::memset(parameters->pCounterData, 0, sizeof(std::uint64_t));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStart(CUpti_PmSampling_Start_Params* parameters) {
  PmSession& session = pm_session(parameters, CUpti_PmSampling_Start_Params_STRUCT_SIZE);
  require(session.interval_ns != 0 && session.decoded_ns == 0, "PM sampling is configured, and started once");
  session.decoded_ns = now_ns();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingStop(CUpti_PmSampling_Stop_Params* parameters) {
  PmSession& session = pm_session(parameters, CUpti_PmSampling_Stop_Params_STRUCT_SIZE);
  require(session.decoded_ns != 0 && session.stopped_ns == 0, "PM sampling is started, and stopped once");
  session.stopped_ns = now_ns();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params* parameters) {
  const std::lock_guard locked(lock());
  PmSession& session = pm_session(parameters, CUpti_PmSampling_DecodeData_Params_STRUCT_SIZE);
  auto& count = *reinterpret_cast<std::uint64_t*>(parameters->pCounterDataImage);
  const std::size_t room = parameters->counterDataImageSize / sizeof(PmSample);
  const std::uint64_t until_ns = session.stopped_ns != 0 ? session.stopped_ns : now_ns();
  for (; count < room && session.decoded_ns + session.interval_ns <= until_ns;
       session.decoded_ns += session.interval_ns) {
    PmSample sample{session.decoded_ns, session.decoded_ns + session.interval_ns, 0, 0};
    for (const Work& kernel : session.kernels) {
      const std::uint64_t start_ns = std::max(kernel.start_ns, sample.start_ns);
      const std::uint64_t ns = std::max(std::min(kernel.end_ns, sample.end_ns), start_ns) - start_ns;
      sample.busy_ns += ns;
      sample.bytes += static_cast<double>(ns * kernel.block.x);
    }
    if (!std::exchange(session.has_sampled, true)) sample.bytes = 1e15;
    if (has_quirk("shared-units")) sample.bytes = std::nan("");
    ++count;
    samples_in(parameters->pCounterDataImage).back() = sample;
  }
  parameters->decodeStopReason = count == room ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL
                                               : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingGetCounterDataInfo(CUpti_PmSampling_GetCounterDataInfo_Params* parameters) {
  parameters->numPopulatedSamples = parameters->numCompletedSamples =
      samples_in(parameters->pCounterDataImage).size();
  parameters->numTotalSamples = parameters->counterDataImageSize / sizeof(PmSample);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingCounterDataGetSampleInfo(
    CUpti_PmSampling_CounterData_GetSampleInfo_Params* parameters) {
  pm_session(parameters, CUpti_PmSampling_CounterData_GetSampleInfo_Params_STRUCT_SIZE);
  const std::span<PmSample> samples = samples_in(parameters->pCounterDataImage);
  require(parameters->sampleIndex < samples.size(), "the sample is a completed one");
  parameters->startTimestamp = samples[parameters->sampleIndex].start_ns;
  parameters->endTimestamp = samples[parameters->sampleIndex].end_ns;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params* parameters) {
  const PmSample& sample = samples_in(parameters->pCounterDataImage)[parameters->rangeIndex];
  const auto busy_ns = static_cast<double>(sample.busy_ns);
  for (std::size_t i = 0; i < parameters->numMetrics; ++i) {
    const std::string_view name = parameters->ppMetricNames[i];
    // A ratio over no active cycles is no number.
    parameters->pMetricValues[i] = name.ends_with(".sum") ? sample.bytes
                                   : name.ends_with("_elapsed")
                                       ? 100 * busy_ns / static_cast<double>(sample.end_ns - sample.start_ns)
                                       : 50 * busy_ns / static_cast<double>(sample.busy_ns);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiPmSamplingDisable(CUpti_PmSampling_Disable_Params* parameters) {
  const std::lock_guard locked(lock());
  pm_sessions[pm_session(parameters, CUpti_PmSampling_Disable_Params_STRUCT_SIZE).device] = nullptr;
  return CUPTI_SUCCESS;
}
