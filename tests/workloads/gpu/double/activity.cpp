// A record goes into a buffer when its work is launched, and the buffer stays until all of it has ended.
#include <algorithm>
#include <atomic>
#include <bitset>
#include <cstring>
#include <ctime>
#include <deque>
#include <utility>
#include <vector>

#include "double.hpp"

namespace cuda_double {
namespace {

struct Buffer {
  std::uint8_t* bytes = nullptr;
  std::size_t size = 0;
  std::size_t used = 0;
  std::uint64_t complete_ns = 0;
  bool is_full = false;
};

CUpti_BuffersCallbackRequestFunc request = nullptr;
CUpti_BuffersCallbackCompleteFunc complete = nullptr;
bool has_client_clock = false;
std::bitset<CUPTI_ACTIVITY_KIND_COUNT> enabled;
bool migrations_are_configured = false;
auto& buffers = *new std::deque<Buffer>;
std::size_t dropped = 0;
std::size_t kernels_seen = 0;
std::atomic<unsigned> flushes = 0;

std::size_t recorded_sizes[CUPTI_ACTIVITY_KIND_COUNT];

std::size_t declared_size_of(CUpti_ActivityKind kind) {
  switch (kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: return sizeof(SONDE_CUPTI_Kernel);
    case CUPTI_ACTIVITY_KIND_MEMCPY: return sizeof(SONDE_CUPTI_Memcpy);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return sizeof(SONDE_CUPTI_MemcpyPtoP);
    case CUPTI_ACTIVITY_KIND_MEMSET: return sizeof(SONDE_CUPTI_Memset);
    case CUPTI_ACTIVITY_KIND_MEMORY2: return sizeof(SONDE_CUPTI_Memory);
    case CUPTI_ACTIVITY_KIND_DEVICE: return sizeof(SONDE_CUPTI_Device);
    default: return sizeof(SONDE_CUPTI_UnifiedMemoryCounter);
  }
}

// Records grow from one release to the next.
std::size_t size_of(CUpti_ActivityKind kind) {
  if (recorded_sizes[kind] != 0) return recorded_sizes[kind];
  const std::size_t size = declared_size_of(kind);
  return version() < 24 ? size - 8 : version() >= 130100 ? size + 24 : size;
}

void erase_times_after(std::uint64_t time_ns, const Buffer& buffer) {
  for (std::size_t at = 0; at < buffer.used;) {
    auto* kernel = reinterpret_cast<SONDE_CUPTI_Kernel*>(buffer.bytes + at);
    if (kernel->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->end > time_ns)
      kernel->start = kernel->end = 0;
    at += size_of(kernel->kind);
  }
}

void add_bytes(const void* record, std::size_t known, CUpti_ActivityKind kind, std::uint64_t complete_ns) {
  const std::lock_guard locked(lock());
  if (!enabled[kind]) return;
  const std::size_t size = size_of(kind);
  if (buffers.empty() || buffers.back().is_full || buffers.back().used + size > buffers.back().size) {
    if (!buffers.empty()) {
      buffers.back().is_full = true;
      if (!has_quirk("disorder")) ask_worker(Delivery::full);
    }
    Buffer fresh;
    std::size_t most_records = 0;
    request(&fresh.bytes, &fresh.size, &most_records);
    require(fresh.bytes != nullptr || version() >= 27, "before 12.9 a buffer is never declined");
    if (fresh.bytes == nullptr) return void(++dropped);
    require(reinterpret_cast<std::uintptr_t>(fresh.bytes) % ACTIVITY_RECORD_ALIGNMENT == 0,
            "a buffer is aligned");
    buffers.push_back(fresh);
  }
  Buffer& buffer = buffers.back();
  std::uint8_t* place = buffer.bytes + std::exchange(buffer.used, buffer.used + size);
  std::memset(place, 0xee, size);
  std::memcpy(place, record, std::min(known, size));
  buffer.complete_ns = std::max(buffer.complete_ns, complete_ns);
}

template <class Record>
void add(const Record& record, std::uint64_t complete_ns) {
  add_bytes(&record, sizeof record, record.kind, complete_ns);
}

template <class Record>
Record record_of(const Work& work) {
  Record record{};
  record.kind = work.kind;
  record.start = work.start_ns;
  record.end = work.end_ns;
  record.deviceId = work.device;
  record.contextId = work.device + 1;
  record.streamId = work.stream;
  record.correlationId = work.correlation;
  return record;
}

template <class Record>
Record copy_record(const Work& work) {
  auto copy = record_of<Record>(work);
  copy.copyKind = work.direction;
  copy.srcKind =
      work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD ? work.memory : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  copy.dstKind =
      work.direction == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH ? work.memory : CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
  copy.bytes = work.bytes;
  return copy;
}

}  // namespace

// With the quirk, the first buffer is kept for 1.5 s, and the others of one delivery come in reverse.
void deliver(Delivery delivery) {
  const std::lock_guard locked(lock());
  static const std::uint64_t first_ns = now_ns();
  static const std::uint8_t* kept =
      has_quirk("disorder") && !buffers.empty() ? buffers.front().bytes : nullptr;
  const std::uint64_t now = now_ns();
  if (now > first_ns + 1'500'000'000) kept = nullptr;
  const auto ready = std::stable_partition(buffers.begin(), buffers.end(), [&](const Buffer& buffer) {
    return delivery != Delivery::forced &&
           (buffer.complete_ns > now || (delivery == Delivery::full && !buffer.is_full) ||
            buffer.bytes == kept);
  });
  std::vector<Buffer> leaving(ready, buffers.end());
  buffers.erase(ready, buffers.end());
  if (has_quirk("disorder")) std::ranges::reverse(leaving);
  for (const Buffer& buffer : leaving) {
    if (delivery == Delivery::forced) erase_times_after(now_ns(), buffer);
    complete(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
  }
}

void lose_times_of_kernels() {
  const std::lock_guard locked(lock());
  for (const Buffer& buffer : buffers) erase_times_after(0, buffer);
}

void move_kernels(std::uint64_t from_ns, std::uint64_t to_ns) {
  for (Buffer& buffer : buffers) {
    if (buffer.complete_ns >= from_ns) buffer.complete_ns += to_ns - from_ns;
    for (std::size_t at = 0; at < buffer.used;) {
      auto* kernel = reinterpret_cast<SONDE_CUPTI_Kernel*>(buffer.bytes + at);
      at += size_of(kernel->kind);
      if (kernel->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kernel->start < from_ns) continue;
      kernel->start += to_ns - from_ns;
      kernel->end += to_ns - from_ns;
    }
  }
}

void wait_for_flushes(unsigned count) {
  for (const unsigned wanted = flushes + count; flushes < wanted;) sleep_until(now_ns() + 2'000'000);
}

void add_recorded(const std::uint8_t* record, std::size_t size) {
  const CUpti_ActivityKind kind = reinterpret_cast<const CUpti_Activity*>(record)->kind;
  if (recorded_sizes[kind] == 0) recorded_sizes[kind] = size;
  add_bytes(record, size, kind, 0);
}

std::uint64_t now_ns() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * 1'000'000'000ULL + now.tv_nsec;
}

// The limits are an H100's.
void record_devices() {
  if (has_quirk("replaying")) return;
  for (std::uint32_t id = 0; id < device_count; ++id) {
    SONDE_CUPTI_Device device{};
    device.kind = CUPTI_ACTIVITY_KIND_DEVICE;
    device.id = id;
    device.name = "Double GPU";
    device.isCudaVisible = 1;
    if (has_quirk("shared")) device.uuid.bytes[0] = static_cast<char>(id + 1);
    device.computeCapabilityMajor = 9;
    device.numThreadsPerWarp = 32;
    device.numMultiprocessors = 132;
    device.maxWarpsPerMultiprocessor = 64;
    device.maxBlocksPerMultiprocessor = 32;
    device.maxThreadsPerBlock = 1024;
    device.maxRegistersPerBlock = device.maxRegistersPerMultiprocessor = 65536;
    device.maxSharedMemoryPerBlock = 48 << 10;
    device.maxSharedMemoryPerMultiprocessor = 228 << 10;
    add(device, 0);
  }
}

void record_work(const Work& work) {
  if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY) return add(copy_record<SONDE_CUPTI_Memcpy>(work), work.end_ns);
  if (work.kind == CUPTI_ACTIVITY_KIND_MEMCPY2)
    return add(copy_record<SONDE_CUPTI_MemcpyPtoP>(work), work.end_ns);
  if (work.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    auto fill = record_of<SONDE_CUPTI_Memset>(work);
    fill.bytes = work.bytes;
    fill.memoryKind = work.memory;
    return add(fill, work.end_ns);
  }
  if (has_quirk("dropping") && ++kernels_seen % 10 == 0) return void(++dropped);
  auto kernel = record_of<SONDE_CUPTI_Kernel>(work);
  kernel.name = work.function->name.c_str();
  kernel.gridX = work.grid.x;
  kernel.gridY = work.grid.y;
  kernel.gridZ = work.grid.z;
  kernel.blockX = work.block.x;
  kernel.blockY = work.block.y;
  kernel.blockZ = work.block.z;
  kernel.registersPerThread = 64;
  kernel.dynamicSharedMemory = work.dynamic_shared;
  if (has_client_clock && version() >= 24 && version() < 130100) kernel.start = kernel.end = 0;
  if (has_quirk("wrong-clock") && ++kernels_seen % 10 == 0) {
    const std::int64_t error_ns = (kernels_seen % 20 == 0 ? 1 : -1) * 3'600'000'000'000;
    kernel.start += error_ns;
    kernel.end += error_ns;
  }
  add(kernel, work.end_ns);
}

void record_allocation(std::uint32_t device, std::uint64_t bytes, CUpti_ActivityMemoryKind kind) {
  SONDE_CUPTI_Memory memory{};
  memory.kind = CUPTI_ACTIVITY_KIND_MEMORY2;
  memory.memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_ALLOCATION;
  memory.memoryKind = kind;
  memory.correlationId = current_correlation();
  memory.bytes = bytes;
  memory.deviceId = device;
  add(memory, 0);
}

std::uint64_t migration_ns() { return has_quirk("slow-migrations") ? 10'000'000 : 1000; }

void record_migration(std::uint32_t device, bool to_device, std::uint64_t bytes, std::uint64_t start_ns,
                      bool is_requested) {
  SONDE_CUPTI_UnifiedMemoryCounter counter{};
  counter.kind = CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER;
  counter.counterKind = to_device ? CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD
                                  : CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH;
  counter.value = bytes;
  counter.start = start_ns;
  counter.end = start_ns + migration_ns();
  counter.srcId = to_device ? ~0U : device;
  counter.dstId = to_device ? device : ~0U;
  counter.streamId = 0xdead;
  counter.flags = is_requested ? CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER
                               : CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE;
  add(counter, counter.end);
}

}  // namespace cuda_double

using namespace cuda_double;

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc /*clock*/) {
  has_client_clock = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(std::uint64_t* time_ns) {
  require_attached();
  *time_ns = now_ns();
  return CUPTI_SUCCESS;
}

// Any client may, and then gets the buffers of the one before.
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_completion) {
  const std::lock_guard locked(lock());
  request = on_request;
  complete = on_completion;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig* counters,
                                                       std::uint32_t count) {
  require(is_started(), "unified memory is configured after the driver has started");
  require(counters != nullptr && count > 0, "there are counters to configure");
  if (has_quirk("no-migrations")) return CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED_ON_DEVICE;
  migrations_are_configured = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const std::lock_guard locked(lock());
  require(request != nullptr, "there are buffers before there are records");
  require(kind != CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER || migrations_are_configured,
          "unified memory is configured before it is enabled");
  enabled[kind] = true;
  start_worker();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableAndDump(CUpti_ActivityKind kind) {
  cuptiActivityEnable(kind);
  if (kind == CUPTI_ACTIVITY_KIND_DEVICE && is_started()) record_devices();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const std::lock_guard locked(lock());
  enabled[kind] = false;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flags) {
  require_attached();
  require(complete != nullptr, "a flush follows the registration of buffers");
  ++flushes;
  ask_worker((flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0 ? Delivery::forced : Delivery::complete);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used, CUpti_Activity** record) {
  require_attached();
  std::uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + size_of((*record)->kind);
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, std::uint32_t /*stream*/,
                                              std::size_t* count) {
  const std::lock_guard locked(lock());
  require(context == nullptr, "buffers are global");
  *count = std::exchange(dropped, 0);
  return CUPTI_SUCCESS;
}
