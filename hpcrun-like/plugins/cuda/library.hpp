// libcupti, loaded at run time.
#pragma once

#include <cupti.h>
#include <cupti_pcsampling.h>
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>

#include <string>

// clang-format off
#define SONDE_CUPTI_FUNCTIONS(X) \
  X(ActivityConfigureUnifiedMemoryCounter) X(ActivityEnable) X(ActivityFlushAll) X(ActivityGetNextRecord) \
  X(ActivityGetNumDroppedRecords) X(ActivityRegisterCallbacks) X(ActivityRegisterTimestampCallback) \
  X(DeviceGetChipName) X(EnableCallback) X(GetCallbackName) X(GetCubinCrc) X(GetDeviceId) X(GetResultString) \
  X(PCSamplingDisable) X(PCSamplingEnable) X(PCSamplingGetData) X(PCSamplingGetNumStallReasons) \
  X(PCSamplingGetStallReasons) X(PCSamplingSetConfigurationAttribute) X(PmSamplingCounterDataGetSampleInfo) \
  X(PmSamplingCounterDataImageInitialize) X(PmSamplingDecodeData) X(PmSamplingDisable) X(PmSamplingEnable) \
  X(PmSamplingGetCounterAvailability) X(PmSamplingGetCounterDataInfo) X(PmSamplingGetCounterDataSize) \
  X(PmSamplingSetConfig) X(PmSamplingStart) X(PmSamplingStop) X(ProfilerHostConfigAddMetrics) \
  X(ProfilerHostDeinitialize) X(ProfilerHostEvaluateToGpuValues) X(ProfilerHostGetConfigImage) \
  X(ProfilerHostGetConfigImageSize) X(ProfilerHostGetMetricProperties) X(ProfilerHostGetNumOfPasses) \
  X(ProfilerHostInitialize) X(ProfilerInitialize) X(Subscribe) X(Unsubscribe)
// clang-format on

namespace sonde::cuda {

struct Cupti {
#define SONDE_MEMBER(name) decltype(&::cupti##name) name;  // NOLINT(bugprone-macro-parentheses): a declarator
  SONDE_CUPTI_FUNCTIONS(SONDE_MEMBER)
#undef SONDE_MEMBER
  const void* driver_code;  // any function of libcuda's
};

inline constinit Cupti cupti{};

// Returns the cause and the remedy if it cannot be used, and otherwise nothing.
std::string load_cupti();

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

// One line, unless another process of the job has it to say: this one then only keeps it with its data.
void tell(const std::string& message);

}  // namespace sonde::cuda
