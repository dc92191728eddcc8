// Events are polled, by the collector. A callback for each would cost the program far more.
#include "hpcrun-like/plugins/opencl/queues.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "hpcrun-like/plugins/gpu/clock_offset.hpp"
#include "hpcrun-like/plugins/gpu/recorder.hpp"

namespace sonde::opencl {
namespace {

struct Command {
  cl_event event;
  gpu::Operation operation;
  gpu::Interval call;
};

struct Queue {
  gpu::StreamId id;
  std::optional<Disguise> disguise;
};

// Never destroyed: the program's threads may call until the process is gone.
struct Shared {
  std::mutex lock;
  std::unordered_map<cl_command_queue, Queue> queues;  // a later queue may get an earlier one's handle
  std::vector<cl_device_id> devices;
  std::unordered_map<cl_context, std::uint32_t> contexts;
  std::uint32_t queue_count = 0;
  std::vector<Command> fresh;
  std::unordered_map<cl_mem, std::uint32_t> references;
};

Shared* shared = nullptr;

std::string name_of(cl_device_id device) {
  char name[256] = {};
  SONDE_CL(clGetDeviceInfo, device)(device, CL_DEVICE_NAME, sizeof name - 1, name, nullptr);
  return name;
}

// All zeros without the extension cl_khr_device_uuid.
std::string uuid_of(cl_device_id device) {
  constexpr cl_device_info device_uuid = 0x106A;
  constexpr std::size_t uuid_size = 16;
  std::string uuid(uuid_size, '\0');
  SONDE_CL(clGetDeviceInfo, device)(device, device_uuid, uuid.size(), uuid.data(), nullptr);
  return uuid;
}

class OpenclBackend final : public gpu::Backend {
 public:
  void collect(Occasion occasion) override {
    {
      const std::lock_guard locked(shared->lock);
      taken_.swap(shared->fresh);
    }
    for (const Command& command : taken_) waiting_[command.operation.stream.number].push_back(command);
    taken_.clear();
    for (auto& [number, commands] : waiting_) poll(commands, occasion);
    std::erase_if(waiting_, [](const auto& queue) { return queue.second.empty(); });
    report();
  }

  void after_fork() override;

 private:
  static constexpr std::size_t batch_size = 4096;

  // Commands end roughly in order even where they need not, so a deep queue is not searched to its end.
  void poll(std::deque<Command>& commands, Occasion occasion) {
    constexpr std::size_t most_unfinished = 64;
    std::vector<Command> unfinished;
    while (!commands.empty() && (unfinished.size() < most_unfinished || occasion >= Occasion::ending)) {
      if (!finish(commands.front(), occasion == Occasion::last)) unfinished.push_back(commands.front());
      commands.pop_front();
      if (finished_.size() >= batch_size) report();
    }
    commands.insert(commands.begin(), unfinished.begin(), unfinished.end());
  }

  bool finish(Command& command, bool is_last_chance) {
    cl_event event = command.event;
    cl_int status = CL_INVALID_EVENT;
    SONDE_CL(clGetEventInfo, event)(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                                    nullptr);
    if (status > CL_COMPLETE && !is_last_chance) return false;
    const auto ask = [&](cl_profiling_info what, std::uint64_t& time_ns) {
      return SONDE_CL(clGetEventProfilingInfo, event)(event, what, sizeof time_ns, &time_ns, nullptr) ==
             CL_SUCCESS;
    };
    std::uint64_t queued_ns = 0;
    gpu::Interval time;
    if (status == CL_COMPLETE && ask(CL_PROFILING_COMMAND_QUEUED, queued_ns) &&
        ask(CL_PROFILING_COMMAND_START, time.start_ns) && ask(CL_PROFILING_COMMAND_END, time.end_ns) &&
        time.start_ns != 0 && time.start_ns <= time.end_ns) {
      clocks_[command.operation.stream.device].observe(queued_ns, command.call);
      command.operation.time = time;
    }
    SONDE_CL(clReleaseEvent, event)(event);
    (status < CL_COMPLETE ? failed_ : finished_).push_back(command.operation);
    return true;
  }

  // Times are converted only now, when the whole batch has had its say on the clocks.
  void report() {
    gpu::with_recorder([&](gpu::Recorder& recorder) {
      for (gpu::Operation& operation : finished_) {
        const gpu::ClockOffset& clock = clocks_[operation.stream.device];
        gpu::Interval& time = operation.time;
        if (time.end_ns != 0) time = {clock.to_host(time.start_ns), clock.to_host(time.end_ns)};
        recorder.add(operation);
      }
      for (const gpu::Operation& operation : failed_) recorder.cancel(operation.correlation);
    });
    finished_.clear();
    failed_.clear();
  }

  std::vector<Command> taken_;
  std::map<std::uint32_t, std::deque<Command>> waiting_;  // by the number of the queue
  std::map<std::uint32_t, gpu::ClockOffset> clocks_;      // by device
  std::vector<gpu::Operation> finished_;
  std::vector<gpu::Operation> failed_;
};

// The collector may have been halfway through a change, so the old state is not destroyed.
void OpenclBackend::after_fork() {
  std::construct_at(shared);
  std::construct_at(this);
}

void open_device(std::uint32_t number, cl_device_id device) {
  std::string name = name_of(device);
  const std::string uuid = uuid_of(device);
  gpu::collect_at_exit();
  gpu::with_recorder([&](gpu::Recorder& recorder) {
    recorder.name_device(number, std::move(name), uuid);
    recorder.open_device(number);
  });
}

// For one that was made before measurement began, or through an extension. It has times only if the program
// asked for them.
bool adopt_queue(cl_command_queue queue) {
  cl_context context = nullptr;
  cl_device_id device = nullptr;
  const auto ask = SONDE_CL(clGetCommandQueueInfo, queue);
  ask(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), static_cast<void*>(&context), nullptr);
  ask(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), static_cast<void*>(&device), nullptr);
  return add_queue(queue, context, device, std::nullopt);
}

// False if the queue is not known.
bool keep_command(cl_command_queue queue, const Command& command) {
  const std::lock_guard locked(shared->lock);
  const auto found = shared->queues.find(queue);
  if (found == shared->queues.end()) return false;
  shared->fresh.emplace_back(command).operation.stream = found->second.id;
  return true;
}

}  // namespace

bool add_queue(cl_command_queue queue, cl_context context, cl_device_id device,
               const std::optional<Disguise>& disguise) {
  std::unique_lock locked(shared->lock);
  shared->queues.erase(queue);
  gpu::StreamId id;
  bool is_new_device = false;
  const bool is_kept = gpu::attempt([&] {
    id.device = std::ranges::find(shared->devices, device) - shared->devices.begin();
    is_new_device = id.device == shared->devices.size();
    if (is_new_device) shared->devices.push_back(device);
    id.context = shared->contexts.try_emplace(context, shared->contexts.size() + 1).first->second;
    id.number = ++shared->queue_count;
    shared->queues[queue] = {id, disguise};
  });
  locked.unlock();
  if (is_new_device) gpu::attempt([&] { open_device(id.device, device); });
  return is_kept;
}

std::optional<Disguise> disguise_of(cl_command_queue queue) {
  if (!sonde_runtime_is_measuring() || shared == nullptr) return std::nullopt;
  const std::lock_guard locked(shared->lock);
  const auto found = shared->queues.find(queue);
  return found != shared->queues.end() ? found->second.disguise : std::nullopt;
}

void add_command(cl_command_queue queue, cl_event event, const gpu::Operation& operation,
                 const gpu::Interval& call) {
  const Command command{event, operation, call};
  bool is_kept = false;
  gpu::attempt([&] {
    is_kept = keep_command(queue, command) || (adopt_queue(queue) && keep_command(queue, command));
  });
  if (!is_kept) SONDE_CL(clReleaseEvent, event)(event);
}

void add_reference(cl_mem object) {
  const std::lock_guard locked(shared->lock);
  gpu::attempt([&] { ++shared->references[object]; });
}

bool take_reference(cl_mem object) {
  const runtime::InsideSonde inside;
  const std::lock_guard locked(shared->lock);
  const auto found = shared->references.find(object);
  if (found == shared->references.end()) return false;
  if (--found->second == 0) shared->references.erase(found);
  return true;
}

void start_backend() {
  gpu::attempt([] {
    shared = new Shared;
    gpu::start_core(*new OpenclBackend, sonde_runtime_setting(schema::Setting::gpu, 0));
  });
}

}  // namespace sonde::opencl
