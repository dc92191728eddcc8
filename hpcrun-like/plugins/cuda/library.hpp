// libcupti, loaded at run time.
#pragma once

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include <cstdint>
#include <functional>
#include <string>

// clang-format off
#define SONDE_CUPTI_FUNCTIONS(X) \
  X(ActivityConfigureUnifiedMemoryCounter) X(ActivityEnable) X(ActivityEnableAndDump) X(ActivityFlushAll) \
  X(ActivityGetNextRecord) X(ActivityGetNumDroppedRecords) X(ActivityRegisterCallbacks) X(DeviceGetChipName) \
  X(EnableCallback) X(GetCallbackName) X(GetCubinCrc) X(GetDeviceId) X(GetResultString) X(GetTimestamp) \
  X(GetVersion) X(PCSamplingDisable) X(PCSamplingEnable) X(PCSamplingGetData) X(PCSamplingGetNumStallReasons) \
  X(PCSamplingGetStallReasons) X(PCSamplingSetConfigurationAttribute) X(ProfilerDeviceSupported) \
  X(ProfilerInitialize) X(Subscribe) X(Unsubscribe)
// These came with 12.6.
#define SONDE_CUPTI_COUNTER_FUNCTIONS(X) \
  X(PmSamplingCounterDataGetSampleInfo) X(PmSamplingCounterDataImageInitialize) X(PmSamplingDecodeData) \
  X(PmSamplingDisable) X(PmSamplingEnable) X(PmSamplingGetCounterAvailability) X(PmSamplingGetCounterDataInfo) \
  X(PmSamplingGetCounterDataSize) X(PmSamplingSetConfig) X(PmSamplingStart) X(PmSamplingStop) \
  X(ProfilerHostConfigAddMetrics) X(ProfilerHostDeinitialize) X(ProfilerHostEvaluateToGpuValues) \
  X(ProfilerHostGetConfigImage) X(ProfilerHostGetConfigImageSize) X(ProfilerHostGetMetricProperties) \
  X(ProfilerHostGetNumOfPasses) X(ProfilerHostInitialize)
// clang-format on

namespace sonde::cuda {

// As cuptiGetVersion counts. Since CUDA 13 that is MMmmPP.
enum class Version : std::uint32_t {
  cuda_11_8 = 18,
  cuda_12_6 = 24,
  cuda_12_8 = 26,
  cuda_12_9 = 27,
  cuda_13_0 = 130000,
  after_those_checked = 130500,
};

struct Cupti {
#define SONDE_MEMBER(name) decltype(&::cupti##name) name;  // NOLINT(bugprone-macro-parentheses): a declarator
  SONDE_CUPTI_FUNCTIONS(SONDE_MEMBER)
  SONDE_CUPTI_COUNTER_FUNCTIONS(SONDE_MEMBER)
#undef SONDE_MEMBER
  Version version;
  const char* path;
  const void* driver_code;  // any of libcuda's
  bool has_counters;
};

inline constinit Cupti cupti{};

// Loads the first CUPTI that `attach` succeeds with. Returns the cause and the remedy if there is none, and
// otherwise nothing.
std::string load_cupti(const std::function<CUptiResult()>& attach);

// CUPTI opens these by their bare names, and would miss its own or take another toolkit's.
void load_counter_libraries();

// Whether it samples instructions while it times kernels that overlap: from 12.8 Update 1 on.
bool can_sample_timed_kernels();

// "CUPTI 12.4".
std::string cupti_name();

std::string explain(CUptiResult result);

// Stops at the first failure in a series of calls, and keeps its cause.
class Steps {
 public:
  template <class Parameters>
  bool call(CUptiResult (*function)(Parameters*), Parameters& parameters) {
    if (result_ == CUPTI_SUCCESS) result_ = function(&parameters);
    return result_ == CUPTI_SUCCESS;
  }

  CUptiResult result() const { return result_; }

 private:
  CUptiResult result_ = CUPTI_SUCCESS;
};

// One line, unless another rank has it to say: this one then only keeps it with its data.
void tell(const std::string& message);

}  // namespace sonde::cuda
