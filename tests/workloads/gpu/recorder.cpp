// The least that a client of CUPTI can be, for CUDA_INJECTION64_PATH. It shares no code with Sonde.
//
// With CUPTI_RECORDING set, it writes the callbacks and the raw records of a program with one thread to that
// file, which double/replay.cpp plays. Without, it drops them, and so shows what CUPTI itself costs.
//
//   start TIME VERSION
//   context TIME DEVICE
//   enter|exit TIME DOMAIN ID CORRELATION STATUS
//   record TIME BYTES-IN-HEXADECIMAL [NAME]
#include <cupti.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

constexpr std::size_t buffer_size = 1 << 20;
constexpr std::string_view followed[] = {"Launch", "Memcpy", "Memset",      "Alloc",
                                         "Malloc", "Free",   "Synchronize", "Capture"};

std::FILE* file = nullptr;

std::uint64_t now_ns() {
  std::uint64_t time_ns = 0;
  cuptiGetTimestamp(&time_ns);
  return time_ns;
}

void on_callback(void* /*unused*/, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
  if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
    std::uint32_t device = 0;
    cuptiGetDeviceId(static_cast<const CUpti_ResourceData*>(data)->context, &device);
    if (file != nullptr) std::fprintf(file, "context %lu %u\n", now_ns(), device);
    std::atexit([] { cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); });
  } else if (file != nullptr) {
    const auto& call = *static_cast<const CUpti_CallbackData*>(data);
    const bool is_exit = call.callbackSite == CUPTI_API_EXIT;
    std::fprintf(file, "%s %lu %d %u %u %d\n", is_exit ? "exit" : "enter", now_ns(), domain, id,
                 call.correlationId, is_exit ? *static_cast<const int*>(call.functionReturnValue) : 0);
  }
}

void write_record(const CUpti_Activity* record, const std::uint8_t* end) {
  const char* name = record->kind == CUPTI_ACTIVITY_KIND_DEVICE
                         ? reinterpret_cast<const SONDE_CUPTI_Device*>(record)->name
                     : record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL
                         ? reinterpret_cast<const SONDE_CUPTI_Kernel*>(record)->name
                         : nullptr;
  flockfile(file);
  std::fprintf(file, "record %lu ", now_ns());
  for (const auto* byte = reinterpret_cast<const std::uint8_t*>(record); byte < end; ++byte)
    std::fprintf(file, "%02x", *byte);
  std::fprintf(file, " %s\n", name != nullptr ? name : "");
  funlockfile(file);
}

// A record ends where the next one starts.
void on_completion(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                   std::size_t /*size*/, std::size_t used) {
  CUpti_Activity* record = nullptr;
  const CUpti_Activity* previous = nullptr;
  while (file != nullptr && used > 0 && cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    if (previous != nullptr) write_record(previous, reinterpret_cast<const std::uint8_t*>(record));
    previous = record;
  }
  if (previous != nullptr) write_record(previous, buffer + used);
  delete[] buffer;
}

void follow_calls(CUpti_SubscriberHandle subscriber, CUpti_CallbackDomain domain, CUpti_CallbackId count) {
  for (CUpti_CallbackId id = 1; id < count; ++id) {
    const char* name = nullptr;
    if (cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS || name == nullptr) continue;
    const auto is_in_name = [&](std::string_view part) {
      return std::string_view(name).find(part) != part.npos;
    };
    if (std::ranges::any_of(followed, is_in_name)) cuptiEnableCallback(1, subscriber, domain, id);
  }
}

}  // namespace

extern "C" int InitializeInjection() {
  std::uint32_t version = 0;
  cuptiGetVersion(&version);
  if (const char* path = std::getenv("CUPTI_RECORDING")) file = std::fopen(path, "w");
  if (file != nullptr) std::fprintf(file, "start %lu %u\n", now_ns(), version);
  CUpti_SubscriberHandle subscriber = nullptr;
  if (cuptiSubscribe(&subscriber, &on_callback, nullptr) != CUPTI_SUCCESS) std::abort();
  follow_calls(subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_SIZE);
  follow_calls(subscriber, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_SIZE);
  cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
  cuptiActivityRegisterCallbacks(
      [](std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
        *buffer = new std::uint8_t[*size = buffer_size];
        *most_records = 0;
      },
      &on_completion);
  for (const CUpti_ActivityKind kind :
       {CUPTI_ACTIVITY_KIND_DEVICE, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMORY2})
    cuptiActivityEnable(kind);
  return 1;
}
