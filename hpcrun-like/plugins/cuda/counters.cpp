#include "hpcrun-like/plugins/cuda/counters.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "hpcrun-like/plugins/gpu/recorder.hpp"

namespace sonde::cuda {
namespace {

constexpr std::uint32_t samples_in_image = 512;
constexpr std::size_t hardware_buffer_bytes = 128 << 20;
constexpr std::uint64_t ns_per_second = 1'000'000'000;

// The collector has records to fetch as well, and the program waits for it at the end.
constexpr std::uint64_t decoding_ns = 50'000'000, last_decoding_ns = 2 * ns_per_second;

// Ratios are kept in thousandths, times nanoseconds.
constexpr std::uint64_t steps_in_ratio = 1000;

std::uint64_t to_amount(double value) {
  constexpr double largest = 1e15;
  return std::isfinite(value) && value > 0 ? std::llround(std::min(value, largest)) : 0;
}

void disable(CUpti_PmSampling_Object* sampler) {
  CUpti_PmSampling_Disable_Params request{CUpti_PmSampling_Disable_Params_STRUCT_SIZE, nullptr, sampler};
  cupti.PmSamplingDisable(&request);
}

// Empty if CUPTI knows of none.
std::string obstacle_in_setup(std::uint32_t device) {
  using Support = CUpti_Profiler_DeviceSupported_Params;
  Support support{.structSize = CUpti_Profiler_DeviceSupported_Params_STRUCT_SIZE,
                  .cuDevice = static_cast<CUdevice>(device),
                  .api = CUPTI_PROFILER_PM_SAMPLING};
  if (cupti.ProfilerDeviceSupported(&support) != CUPTI_SUCCESS) return "";
  for (const auto& [level, setup] :
       {std::pair(support.architecture, "on a GPU of this generation"), std::pair(support.sli, "with SLI"),
        std::pair(support.vGpu, "on this virtual GPU"),
        std::pair(support.confidentialCompute, "with confidential computing"),
        std::pair(support.cmp, "on a mining processor"), std::pair(support.wsl, "under WSL")}) {
    if (level == CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED || level == CUPTI_PROFILER_CONFIGURATION_DISABLED)
      return std::string("CUPTI cannot sample counters ") + setup;
  }
  return "";
}

}  // namespace

Counters::Counters(const std::vector<const char*>& names, std::uint64_t interval_ns, const Clock& clock,
                   const char* event)
    : interval_ns_(interval_ns), clock_(clock) {
  for (const char* letters : names) {
    const std::string_view name = letters;
    const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
    const bool is_count = !has(".pct") && !has(".ratio") && !has(".per_") && !has(".peak_");
    const Nature nature = is_count                     ? Nature::count
                          : name.ends_with("_elapsed") ? Nature::share_of_time
                                                       : Nature::ratio;
    using namespace schema::gpu;
    const schema::Unit unit = is_count && has("bytes") ? schema::Unit::bytes : schema::Unit::count;
    const std::string title =
        std::string(counter_prefix).append(name).append(is_count ? suffix_of(unit) : ratio_suffix);
    const std::uint64_t per_unit = is_count ? 1 : steps_in_ratio * ns_per_second;
    metrics_.push_back({letters, nature,
                        sonde_runtime_define_metric({.name = title, .unit = unit, .per_unit = per_unit},
                                                    event, measurement::on_function)});
  }
}

std::string Counters::configure(std::uint32_t device, const char* chip, Session& session) const {
  Steps steps;
  CUpti_PmSampling_GetCounterAvailability_Params available{
      CUpti_PmSampling_GetCounterAvailability_Params_STRUCT_SIZE, nullptr, device};
  steps.call(cupti.PmSamplingGetCounterAvailability, available);
  session.availability.resize(available.counterAvailabilityImageSize);
  available.pCounterAvailabilityImage = session.availability.data();
  steps.call(cupti.PmSamplingGetCounterAvailability, available);
  CUpti_Profiler_Host_Initialize_Params host{CUpti_Profiler_Host_Initialize_Params_STRUCT_SIZE, nullptr,
                                             CUPTI_PROFILER_TYPE_PM_SAMPLING, chip,
                                             session.availability.data()};
  if (!steps.call(cupti.ProfilerHostInitialize, host)) return explain(steps.result());
  session.host = host.pHostObject;

  // One name that is wrong would spoil the others, and adding them singly would spread them over passes.
  for (const Metric& metric : metrics_) {
    CUpti_Profiler_Host_GetMetricProperties_Params known{
        CUpti_Profiler_Host_GetMetricProperties_Params_STRUCT_SIZE, nullptr, session.host, metric.name};
    if (cupti.ProfilerHostGetMetricProperties(&known) == CUPTI_SUCCESS) {
      session.metrics.push_back(&metric);
      session.names.push_back(metric.name);
    } else {
      tell(cupti_name() + " has no counter " + metric.name + " for this GPU (" + chip + "); " +
           (cupti.version < Version::cuda_12_9 ? "dram and l2 need 12.9, and " : "") +
           "`ncu --query-metrics` lists them");
    }
  }
  if (session.names.empty()) return "none of the names is known";
  CUpti_Profiler_Host_ConfigAddMetrics_Params add{CUpti_Profiler_Host_ConfigAddMetrics_Params_STRUCT_SIZE,
                                                  nullptr, session.host, session.names.data(),
                                                  session.names.size()};
  if (!steps.call(cupti.ProfilerHostConfigAddMetrics, add))
    return "a name has an ending that does not suit it, or cannot be sampled (" + explain(steps.result()) +
           ")";
  CUpti_Profiler_Host_GetConfigImageSize_Params size{
      CUpti_Profiler_Host_GetConfigImageSize_Params_STRUCT_SIZE, nullptr, session.host};
  steps.call(cupti.ProfilerHostGetConfigImageSize, size);
  std::vector<std::uint8_t>& bytes = session.configuration;
  bytes.resize(size.configImageSize);
  CUpti_Profiler_Host_GetConfigImage_Params image{CUpti_Profiler_Host_GetConfigImage_Params_STRUCT_SIZE,
                                                  nullptr, session.host, bytes.size(), bytes.data()};
  steps.call(cupti.ProfilerHostGetConfigImage, image);
  CUpti_Profiler_Host_GetNumOfPasses_Params passes{CUpti_Profiler_Host_GetNumOfPasses_Params_STRUCT_SIZE,
                                                   nullptr, bytes.size(), bytes.data()};
  if (!steps.call(cupti.ProfilerHostGetNumOfPasses, passes)) return explain(steps.result());
  return passes.numOfPasses > 1 ? "the GPU cannot count all of these at once; ask for fewer" : "";
}

std::string Counters::start(std::uint32_t device, Session& session) const {
  Steps steps;
  CUpti_Profiler_Initialize_Params initialise{CUpti_Profiler_Initialize_Params_STRUCT_SIZE};
  steps.call(cupti.ProfilerInitialize, initialise);
  CUpti_Device_GetChipName_Params chip{CUpti_Device_GetChipName_Params_STRUCT_SIZE, nullptr, device};
  if (!steps.call(cupti.DeviceGetChipName, chip)) return explain(steps.result());
  if (std::string obstacle = configure(device, chip.pChipName, session); !obstacle.empty()) return obstacle;

  CUpti_PmSampling_Enable_Params enable{CUpti_PmSampling_Enable_Params_STRUCT_SIZE, nullptr, device};
  if (!steps.call(cupti.PmSamplingEnable, enable))
    return explain(steps.result() == CUPTI_ERROR_INVALID_OPERATION ? CUPTI_ERROR_HARDWARE_BUSY
                                                                   : steps.result());
  session.sampler = enable.pPmSamplingObject;
  // These chips can count only cycles between samples. Theirs last about a nanosecond.
  const std::string_view chip_name = chip.pChipName;
  const bool has_timer = !chip_name.starts_with("TU") && chip_name != "GA100";
  CUpti_PmSampling_SetConfig_Params configuration{CUpti_PmSampling_SetConfig_Params_STRUCT_SIZE,
                                                  nullptr,
                                                  session.sampler,
                                                  session.configuration.size(),
                                                  session.configuration.data(),
                                                  hardware_buffer_bytes,
                                                  interval_ns_,
                                                  has_timer
                                                      ? CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL
                                                      : CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL};
  steps.call(cupti.PmSamplingSetConfig, configuration);
  CUpti_PmSampling_GetCounterDataSize_Params size{CUpti_PmSampling_GetCounterDataSize_Params_STRUCT_SIZE,
                                                  nullptr,
                                                  session.sampler,
                                                  session.names.data(),
                                                  session.names.size(),
                                                  samples_in_image};
  if (!steps.call(cupti.PmSamplingGetCounterDataSize, size)) return explain(steps.result());
  session.image.resize(size.counterDataSize);
  if (!clear_image(session)) return "CUPTI cannot prepare the memory for the samples";
  CUpti_PmSampling_Start_Params begin{CUpti_PmSampling_Start_Params_STRUCT_SIZE, nullptr, session.sampler};
  return steps.call(cupti.PmSamplingStart, begin) ? "" : explain(steps.result());
}

bool Counters::clear_image(Session& session) {
  CUpti_PmSampling_CounterDataImage_Initialize_Params clear{
      CUpti_PmSampling_CounterDataImage_Initialize_Params_STRUCT_SIZE, nullptr, session.sampler,
      session.image.size(), session.image.data()};
  return cupti.PmSamplingCounterDataImageInitialize(&clear) == CUPTI_SUCCESS;
}

void Counters::add_device(std::uint32_t device) {
  Session* session = nullptr;
  {
    const std::lock_guard locked(lock_);
    if (sessions_.contains(device)) return;
    session = &sessions_[device];
  }
  const std::string obstacle = start(device, *session);
  if (obstacle.empty()) {
    const std::lock_guard locked(lock_);
    session->is_running = true;
    return;
  }
  const std::string in_setup = obstacle_in_setup(device);
  tell("the counters of GPU " + std::to_string(device) +
       " are not read: " + (in_setup.empty() ? obstacle : in_setup));
  if (session->sampler != nullptr) disable(session->sampler);
  CUpti_Profiler_Host_Deinitialize_Params release{CUpti_Profiler_Host_Deinitialize_Params_STRUCT_SIZE,
                                                  nullptr, session->host};
  if (session->host != nullptr) cupti.ProfilerHostDeinitialize(&release);
}

std::vector<gpu::CounterSample> Counters::evaluate(Session& session) {
  const std::uint8_t* image = session.image.data();
  const std::size_t size = session.image.size();
  CUpti_PmSampling_GetCounterDataInfo_Params content{CUpti_PmSampling_GetCounterDataInfo_Params_STRUCT_SIZE,
                                                     nullptr, image, size};
  if (cupti.PmSamplingGetCounterDataInfo(&content) != CUPTI_SUCCESS) return {};
  std::vector<gpu::CounterSample> samples;
  std::vector<double> values(session.names.size());
  for (std::size_t index = 0; index < content.numCompletedSamples; ++index) {
    Steps steps;
    CUpti_PmSampling_CounterData_GetSampleInfo_Params when{
        CUpti_PmSampling_CounterData_GetSampleInfo_Params_STRUCT_SIZE,
        nullptr,
        session.sampler,
        image,
        size,
        index};
    steps.call(cupti.PmSamplingCounterDataGetSampleInfo, when);
    CUpti_Profiler_Host_EvaluateToGpuValues_Params what{
        CUpti_Profiler_Host_EvaluateToGpuValues_Params_STRUCT_SIZE,
        nullptr,
        session.host,
        image,
        size,
        index,
        session.names.data(),
        values.size(),
        values.data()};
    const gpu::Interval time = clock_.interval(when.startTimestamp, when.endTimestamp);
    // The first holds what was counted before the start.
    if (!std::exchange(session.has_sampled, true)) continue;
    // A sample with no sound start, as after an overflow, is of no known time.
    if (time.start_ns >= time.end_ns || time.length() > 2 * ns_per_second ||
        !steps.call(cupti.ProfilerHostEvaluateToGpuValues, what))
      continue;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Nature nature = session.metrics[i]->nature;
      // A ratio is no number whenever nothing ran.
      if (nature == Nature::count && std::isnan(values[i]) && !std::exchange(has_told_of_no_value_, true))
        tell(std::string(session.names[i]) + " has no value, as on a MIG instance that shares its unit");
      const std::uint64_t scale =
          nature == Nature::count ? 1 : steps_in_ratio * (nature == Nature::ratio ? 1 : time.length());
      samples.push_back({time, session.metrics[i]->id, nature == Nature::ratio,
                         to_amount(values[i] * static_cast<double>(scale))});
    }
  }
  return samples;
}

void Counters::decode(std::uint32_t device, Session& session, std::uint64_t allowed_ns) {
  const std::uint64_t limit_ns = sonde_runtime_now_ns() + allowed_ns;
  for (bool goes_on = true; goes_on;) {
    CUpti_PmSampling_DecodeData_Params decoded{CUpti_PmSampling_DecodeData_Params_STRUCT_SIZE, nullptr,
                                               session.sampler, session.image.data(), session.image.size()};
    const CUptiResult result = cupti.PmSamplingDecodeData(&decoded);
    const bool has_overflowed = result == CUPTI_ERROR_OUT_OF_MEMORY || decoded.overflow != 0;
    if ((has_overflowed || result != CUPTI_SUCCESS) && !std::exchange(has_warned_, true)) {
      tell("samples of the GPU's counters were lost: " +
           (has_overflowed ? "its buffer was full; give a longer period, as in metrics=dram@1000"
                           : explain(result)));
    }
    const std::vector<gpu::CounterSample> samples = evaluate(session);
    const bool has_more = clear_image(session) && !samples.empty() &&
                          decoded.decodeStopReason != CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
    goes_on = has_more && sonde_runtime_now_ns() < limit_ns;
    gpu::with_recorder([&](gpu::Recorder& recorder) {
      for (const gpu::CounterSample& sample : samples) recorder.add(device, sample);
      if (has_more && !goes_on) recorder.await_counters(samples.back().time.end_ns);
    });
  }
}

std::vector<std::pair<std::uint32_t, Counters::Session*>> Counters::running() {
  const std::lock_guard locked(lock_);
  std::vector<std::pair<std::uint32_t, Session*>> found;
  for (auto& [device, session] : sessions_) {
    if (session.is_running) found.emplace_back(device, &session);
  }
  return found;
}

void Counters::fetch() {
  for (const auto& [device, session] : running()) decode(device, *session, decoding_ns);
}

void Counters::stop() {
  for (const auto& [device, session] : running()) {
    CUpti_PmSampling_Stop_Params halt{CUpti_PmSampling_Stop_Params_STRUCT_SIZE, nullptr, session->sampler};
    cupti.PmSamplingStop(&halt);
    decode(device, *session, last_decoding_ns);
    disable(session->sampler);
  }
}

}  // namespace sonde::cuda
