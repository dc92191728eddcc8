// gpu=cuda. CUPTI's callbacks tell which call path makes each call, and its activity records what the devices
// then did. Sonde subscribes before the program starts, and never calls CUDA itself.
#include <cstdlib>
#include <utility>

#include "hpcrun-like/plugins/cuda/buffers.hpp"
#include "hpcrun-like/plugins/cuda/calls.hpp"
#include "hpcrun-like/plugins/cuda/counters.hpp"
#include "hpcrun-like/plugins/cuda/pc_sampling.hpp"
#include "hpcrun-like/plugins/cuda/records.hpp"
#include "hpcrun-like/plugins/gpu/collector.hpp"

namespace sonde::cuda {
namespace {

using gpu::attempt;
using Duty = Role::Duty;

constexpr char only_cpu[] = "only the CPU is measured: ";

std::uint64_t number_setting(const char* key) {
  const char* value = sonde_runtime_setting(key, 0);
  return value != nullptr ? std::strtoull(value, nullptr, 10) : 0;
}

class CudaBackend final : public gpu::Backend {
 public:
  explicit CudaBackend(const char* event) : is_focused_(number_setting("delay") != 0) {
    if (const std::uint64_t exponent = number_setting("gpu_pc"))
      pc_sampling_.emplace(cubins_, exponent, event);
    std::vector<const char*> names;
    while (const char* name = sonde_runtime_setting("gpu_counter", names.size())) names.push_back(name);
    if (!names.empty()) counters_.emplace(names, number_setting("gpu_counter_period"), event);
  }

  CUptiResult subscribe();
  void collect(Occasion occasion) override;

  // A child of a process that has started the driver cannot use CUDA, and must not touch CUPTI.
  void after_fork() override { is_usable_ = is_usable_ && !has_started_; }

 private:
  static void on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data);
  static void on_request(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records);
  static void on_completion(CUcontext context, std::uint32_t stream, std::uint8_t* buffer, std::size_t size,
                            std::size_t used);

  bool is_active() const { return is_usable_ && sonde_runtime_is_measuring(); }
  void on_call(CUpti_CallbackDomain domain, const Role& role, const CUpti_CallbackData& data);
  void after_call(const Role& role, const CUpti_CallbackData& data);
  void on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data);
  void add_context(CUcontext context);
  void add_module(const CUpti_ModuleResourceData& module);
  void count_dropped();

  // The callbacks for buffers get no argument of the client's.
  static inline CudaBackend* instance_ = nullptr;

  const bool is_focused_;
  std::atomic<bool> is_usable_ = true;
  std::atomic<bool> has_started_ = false;
  std::atomic<bool> has_context_ = false;
  std::atomic<bool> has_told_of_no_device_ = false;
  std::atomic<CUptiResult> migration_obstacle_ = CUPTI_SUCCESS;
  bool has_told_of_dropping_ = false;
  Buffers buffers_;
  Cubins cubins_;
  RecordReader reader_{cubins_};
  std::optional<PcSampling> pc_sampling_;
  std::optional<Counters> counters_;
};

CUptiResult CudaBackend::subscribe() {
  instance_ = this;
  CUpti_SubscriberHandle subscriber = nullptr;
  CUptiResult result = cupti.Subscribe(&subscriber, &on_callback, this);
  if (result != CUPTI_SUCCESS) return result;
  const auto succeeds = [&](CUptiResult step) { return (result = step) == CUPTI_SUCCESS; };
  const auto follow_resource = [&](CUpti_CallbackId id) {
    return succeeds(cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id));
  };
  // CUPTI converts the devices' times to the clock that it is given, which it must have before any record.
  if (succeeds(follow_calls(subscriber)) && follow_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED) &&
      follow_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) &&
      follow_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED) &&
      succeeds(cupti.EnableCallback(1, subscriber, CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR)) &&
      succeeds(cupti.ActivityRegisterTimestampCallback(&sonde_runtime_now_ns)) &&
      succeeds(cupti.ActivityRegisterCallbacks(&on_request, &on_completion)) && succeeds(enable_records())) {
    return CUPTI_SUCCESS;
  }
  is_usable_ = false;
  cupti.Unsubscribe(subscriber);
  return result;
}

void CudaBackend::on_callback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                              const void* data) {
  auto& backend = *static_cast<CudaBackend*>(self);
  if (!backend.is_active()) return;
  if (!backend.has_started_.load(std::memory_order_relaxed)) backend.has_started_ = true;
  if (domain == CUPTI_CB_DOMAIN_RUNTIME_API || domain == CUPTI_CB_DOMAIN_DRIVER_API) {
    backend.on_call(domain, role_of(domain, id), *static_cast<const CUpti_CallbackData*>(data));
  } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    gpu::ensure_lane();
    attempt([&] { backend.on_resource(id, *static_cast<const CUpti_ResourceData*>(data)); });
  } else if (domain == CUPTI_CB_DOMAIN_STATE && id == CUPTI_CBID_STATE_FATAL_ERROR) {
    // CUPTI then detaches itself.
    const auto& notice = static_cast<const CUpti_StateData*>(data)->notification;
    backend.is_usable_ = false;
    attempt([&] {
      tell("from here on " +
           (only_cpu + (notice.message != nullptr ? notice.message : explain(notice.result))));
    });
  }
}

void CudaBackend::on_call(CUpti_CallbackDomain domain, const Role& role, const CUpti_CallbackData& data) {
  if (role.duty == Duty::start || role.duty == Duty::stop) {
    if (is_focused_ && data.callbackSite == CUPTI_API_EXIT)
      (role.duty == Duty::start ? sonde_api_start : sonde_api_stop)();
  } else if (role.duty != Duty::ignore) {
    time_call(domain, role, data);
    if (data.callbackSite == CUPTI_API_EXIT) after_call(role, data);
  }
}

void CudaBackend::after_call(const Role& role, const CUpti_CallbackData& data) {
  if (role.duty == Duty::fetch_samples && pc_sampling_ && !gpu::is_in_call()) {
    const std::uint64_t correlation = role.call.expect != gpu::Expect::none ? data.correlationId : 0;
    attempt([&] { pc_sampling_->fetch(data.context, correlation); });
  } else if (role.duty == Duty::check_migrations && migration_obstacle_ != CUPTI_SUCCESS) {
    if (const CUptiResult obstacle = migration_obstacle_.exchange(CUPTI_SUCCESS); obstacle != CUPTI_SUCCESS)
      attempt([&] { tell("migrations of unified memory are not measured: " + explain(obstacle)); });
  } else if (role.duty == Duty::check_devices && status_of(data) == CUDA_ERROR_NO_DEVICE &&
             !has_told_of_no_device_.exchange(true)) {
    attempt([] {
      tell(only_cpu + std::string("the driver finds no GPU; see nvidia-smi and CUDA_VISIBLE_DEVICES"));
    });
  }
}

void CudaBackend::on_resource(CUpti_CallbackId id, const CUpti_ResourceData& data) {
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_CREATED) add_context(data.context);
  if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING && pc_sampling_)
    pc_sampling_->remove_context(data.context);
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED && data.resourceDescriptor != nullptr)
    add_module(*static_cast<const CUpti_ModuleResourceData*>(data.resourceDescriptor));
}

void CudaBackend::add_context(CUcontext context) {
  if (!has_context_.exchange(true)) migration_obstacle_ = enable_migration_records();
  if (std::uint32_t device = 0; cupti.GetDeviceId(context, &device) == CUPTI_SUCCESS) {
    if (pc_sampling_) pc_sampling_->add_context(context, device);
    if (counters_) counters_->add_device(device);
    gpu::with_recorder([&](gpu::Recorder& recorder) { recorder.open_device(device); });
  }
  gpu::collect_at_exit();
}

void CudaBackend::add_module(const CUpti_ModuleResourceData& module) {
  if (module.pCubin == nullptr || module.cubinSize == 0) return;
  CUpti_GetCubinCrcParams checksum{CUpti_GetCubinCrcParamsSize, module.cubinSize, module.pCubin};
  if (pc_sampling_ && cupti.GetCubinCrc(&checksum) != CUPTI_SUCCESS) checksum.cubinCrc = 0;
  cubins_.add({module.pCubin, module.cubinSize}, checksum.cubinCrc);
}

void CudaBackend::on_request(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  std::span<std::uint8_t> lent;
  if (instance_->is_active()) attempt([&] { lent = instance_->buffers_.lend(); });
  *buffer = lent.data();
  *size = lent.size();
  *most_records = 0;
}

void CudaBackend::on_completion(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                                std::size_t size, std::size_t used) {
  if (!sonde_runtime_is_measuring()) return;
  attempt([&] {
    if (instance_->buffers_.take_back(buffer, size, used)) gpu::wake_collector();
  });
}

void CudaBackend::count_dropped() {
  std::size_t dropped = 0;
  if (cupti.ActivityGetNumDroppedRecords(nullptr, 0, &dropped) != CUPTI_SUCCESS || dropped == 0) return;
  gpu::with_recorder([&](gpu::Recorder& recorder) { recorder.count(gpu::Loss::dropped, dropped); });
  if (!std::exchange(has_told_of_dropping_, true))
    tell("CUPTI is dropping records of GPU operations; the report counts them");
}

void CudaBackend::collect(Occasion occasion) {
  const bool may_ask = is_usable_ && has_context_ && occasion != Occasion::woken;
  if (may_ask) cupti.ActivityFlushAll(occasion == Occasion::periodic ? 0 : CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  reader_.read(buffers_.take_filled(), occasion >= Occasion::ending);
  if (may_ask) count_dropped();
  if (may_ask && counters_) occasion == Occasion::last ? counters_->stop() : counters_->fetch();
  if (may_ask && pc_sampling_ && occasion != Occasion::periodic) pc_sampling_->remove_all();
  if (occasion != Occasion::periodic) return;

  // Some calls never get a record, such as those captured into a graph. One that is much older than any
  // buffer that CUPTI holds is taken to be such.
  constexpr std::uint64_t patience_ns = 3'000'000'000;
  const std::uint64_t oldest_ns = buffers_.oldest_ns().value_or(sonde_runtime_now_ns());
  gpu::with_recorder(
      [&](gpu::Recorder& recorder) { recorder.stop_awaiting(oldest_ns - std::min(oldest_ns, patience_ns)); });
}

void start() {
  if (const std::string obstacle = load_cupti(); !obstacle.empty()) return tell(only_cpu + obstacle);
  const char* event = sonde_runtime_setting("gpu", 0);
  auto* backend = new CudaBackend(event);
  if (const CUptiResult result = backend->subscribe(); result != CUPTI_SUCCESS) {
    const bool is_vague = result == CUPTI_ERROR_UNKNOWN || result == CUPTI_ERROR_NOT_INITIALIZED;
    return tell(only_cpu + (is_vague
                                ? "CUPTI finds no GPU with a driver that is new enough for it; see nvidia-smi"
                                : explain(result)));
  }
  gpu::start_core(*backend, event);
}

}  // namespace
}  // namespace sonde::cuda

void sonde_plugin_start() { sonde::gpu::attempt(&sonde::cuda::start); }
