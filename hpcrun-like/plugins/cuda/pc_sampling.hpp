// gpu=cuda,pc: where the warps of each kernel are, and why they wait.
#pragma once

#include "hpcrun-like/plugins/cuda/cubins.hpp"
#include "hpcrun-like/plugins/cuda/library.hpp"
#include "hpcrun-like/plugins/gpu/recorder.hpp"

namespace sonde::cuda {

class PcSampling {
 public:
  // A multiprocessor is sampled every 2^`exponent` cycles. Unless `is_continuous`, kernels run one at a time,
  // since only then does CUPTI say which launch a sample belongs to.
  PcSampling(Cubins& cubins, std::uint32_t exponent, bool is_continuous, const char* event);

  void note_graph_launch();

  void add_context(CUcontext context, std::uint32_t device);
  void remove_context(CUcontext context);
  void remove_all();

  // CUPTI wants this after each kernel. `correlation` names the call that is ending.
  void fetch(CUcontext context, std::uint64_t correlation);

 private:
  // CUPTI writes into memory that its client has laid out.
  class Samples {
   public:
    void allocate(std::size_t instructions, std::size_t reasons);
    CUpti_PCSamplingData& data() { return data_; }

   private:
    CUpti_PCSamplingData data_{};
    std::vector<CUpti_PCSamplingPCData> instructions_;
    std::vector<CUpti_PCSamplingStallReason> reasons_;
  };

  struct Reason {
    std::uint32_t metric;
    bool is_stall;
  };

  struct Context {
    std::uint32_t device = 0;
    std::uint64_t last_correlation = 0;
    std::map<std::uint32_t, Reason> reasons;  // by CUPTI's index
    std::vector<std::uint32_t> indices;
    Samples gathered;  // CUPTI's own, which it fills in the background
    Samples fetched;
  };

  std::uint32_t define(const schema::Metric& metric) const;
  CUptiResult choose_reasons(CUcontext handle, Context& context) const;
  CUptiResult configure(CUcontext handle, Context& context) const;
  void drain(CUcontext handle, Context& context);
  void finish(CUcontext handle, Context& context);
  void record(const CUpti_PCSamplingData& data, const Context& context);
  void charge_samples(const CUpti_PCSamplingData& data, const Context& context, gpu::Recorder& recorder);

  Cubins& cubins_;
  std::uint32_t exponent_;
  bool is_continuous_;
  const char* event_;
  std::uint32_t instructions_metric_, stalled_metric_, total_metric_, dropped_metric_;
  std::recursive_mutex lock_;  // CUPTI may call back while it is being called
  std::map<CUcontext, Context> contexts_;
  bool has_warned_ = false;
  bool has_told_of_graphs_ = false;
};

}  // namespace sonde::cuda
