// gpu=cuda,metrics=...: hardware counters of whole devices, read at short intervals while the program runs.
#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "hpcrun-like/plugins/cuda/clock.hpp"
#include "hpcrun-like/plugins/gpu/operation.hpp"

namespace sonde::cuda {

class Counters {
 public:
  Counters(const std::vector<const char*>& names, std::uint64_t interval_ns, const Clock& clock,
           const char* event);

  void add_device(std::uint32_t device);

  // For the collector.
  void fetch();
  void stop();

 private:
  // A count is shared among the operations that ran. A share of the elapsed time is too, once it is
  // multiplied by that time. Any other ratio holds for each of them.
  enum class Nature : std::uint8_t { count, share_of_time, ratio };

  struct Metric {
    const char* name;
    Nature nature;
    std::uint32_t id;
  };

  struct Session {
    std::vector<const Metric*> metrics;  // those that the device has
    std::vector<const char*> names;
    CUpti_Profiler_Host_Object* host = nullptr;
    CUpti_PmSampling_Object* sampler = nullptr;
    std::vector<std::uint8_t> availability, configuration;  // CUPTI goes on reading these
    std::vector<std::uint8_t> image;
    bool is_running = false;
    bool has_sampled = false;
  };

  std::string configure(std::uint32_t device, const char* chip, Session& session) const;
  std::string start(std::uint32_t device, Session& session) const;
  static bool clear_image(Session& session);
  void decode(std::uint32_t device, Session& session, std::uint64_t allowed_ns);
  std::vector<gpu::CounterSample> evaluate(Session& session);
  std::vector<std::pair<std::uint32_t, Session*>> running();

  std::vector<Metric> metrics_;
  std::uint64_t interval_ns_;
  const Clock& clock_;
  std::mutex lock_;
  std::map<std::uint32_t, Session> sessions_;
  bool has_warned_ = false;
  bool has_told_of_no_value_ = false;
};

}  // namespace sonde::cuda
