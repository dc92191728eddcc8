// From CUPTI's activity records to the core's operations.
#pragma once

#include "hpcrun-like/plugins/cuda/buffers.hpp"
#include "hpcrun-like/plugins/cuda/cubins.hpp"
#include "hpcrun-like/plugins/cuda/library.hpp"
#include "hpcrun-like/plugins/gpu/recorder.hpp"

namespace sonde::cuda {

// CUPTI renames a record when it changes it. The build finds today's names in the header.
using KernelRecord = SONDE_CUPTI_Kernel;
using CopyRecord = SONDE_CUPTI_Memcpy;
using PeerCopyRecord = SONDE_CUPTI_MemcpyPtoP;
using FillRecord = SONDE_CUPTI_Memset;
using MemoryRecord = SONDE_CUPTI_Memory;
using MigrationRecord = SONDE_CUPTI_UnifiedMemoryCounter;
using DeviceRecord = SONDE_CUPTI_Device;

// Before the driver starts, which is when it describes the devices.
CUptiResult enable_records();

// After the driver has started.
CUptiResult enable_migration_records();

class RecordReader {
 public:
  explicit RecordReader(Cubins& cubins) : cubins_(cubins) {}

  // A kernel's occupancy needs the record of its device, which may be in another buffer. Unless `is_urgent`,
  // buffers wait a while for the first such record.
  void read(std::vector<Buffers::Filled> buffers, bool is_urgent);

 private:
  struct Batch {
    Buffers::Filled buffer;
    std::vector<const CUpti_Activity*> records;
  };

  void open(Buffers::Filled buffer);
  void add_device(const DeviceRecord& device);
  void read(const CUpti_Activity& record, gpu::Recorder& recorder);
  gpu::Operation kernel_run(const KernelRecord& record);

  Cubins& cubins_;
  std::map<std::uint32_t, DeviceRecord> devices_;
  // The last calculation of an occupancy, with all that it depended on.
  std::array<std::int64_t, 6> last_needs_{-1};
  std::uint32_t last_active_warps_ = 0;
  std::vector<Batch> waiting_;
  std::uint64_t first_buffer_ns_ = 0;
};

}  // namespace sonde::cuda
