#include "hpcrun-like/handler/storage.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <memory>

#include "hpcrun-like/handler/background.hpp"
#include "hpcrun-like/handler/buffered_blocks.hpp"
#include "hpcrun-like/handler/private_task.hpp"
#include "hpcrun-like/handler/process.hpp"

namespace sonde::runtime {
namespace {

using namespace measurement;

constexpr std::size_t first_block_overhead = sizeof(FileHeader) + sizeof(BlockHeader);
constexpr std::size_t room_for_notes = 2048;

struct File {
  std::atomic<FileState> state = FileState::closed;
  FileHeader* header = nullptr;
  std::atomic<std::uint64_t> size = 0;
  std::atomic<int> error = 0;  // the first
  std::atomic<bool> reported = false;
  std::atomic<std::uint64_t> retry_ns = 0;
  std::atomic<bool> records_in_use = false;
  BufferedBlocks buffered;
};

constinit File file;
constinit PathText file_path;

// The process's records, which every file made by this program image starts with.
alignas(8) char first_records[32 << 10];
std::size_t first_records_size = 0;

void fail(int error) {
  int none = 0;
  file.error.compare_exchange_strong(none, error);
  file.retry_ns = now_ns() + ns_per_second;
}

int reserve_on_disk(int descriptor, std::uint64_t offset, std::size_t size) {
  const long result = system_call(SYS_fallocate, descriptor, 0, offset, size);
  if (result != -EOPNOTSUPP) return static_cast<int>(-result);
  static char zeros[page_size];
  int error = 0;
  for (std::size_t done = 0; done < size && error == 0; done += page_size) {
    error = write_at(descriptor, zeros, page_size, offset + done);
  }
  return error;
}

// The disk blocks are reserved first: a mapped page that has none raises SIGBUS when the disk is full.
void* map_extent(const PrivateFile& opened, std::uint64_t offset, std::size_t size) {
  int error = opened.error();
  if (error == 0)
    error = may_grow_file_to(offset + size) ? reserve_on_disk(opened.get(), offset, size) : EFBIG;
  const long start =
      error != 0 ? -error
                 : system_call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED, opened.get(), offset);
  if (start < 0) {
    fail(static_cast<int>(-start));
    return nullptr;
  }
  system_call(SYS_madvise, start, size, MADV_DONTFORK);
  return reinterpret_cast<void*>(start);
}

void fill_first_block(FileHeader& header, std::uint32_t image, std::size_t size) {
  header.version = format_version;
  header.flags = (configuration.has_rank ? has_rank : 0U) | (process.is_child ? is_child : 0U) |
                 (configuration.traced ? traced : 0U);
  header.rank = configuration.rank;
  header.rank_count = configuration.rank_count;
  header.pid = process.pid;
  header.image = image;
  header.start_ns = header.status.updated_ns = process.epoch_ns + process.start_ns;
  std::copy_n(file_magic, sizeof file_magic, header.magic);
  auto* block = reinterpret_cast<BlockHeader*>(&header + 1);
  std::copy_n(first_records, first_records_size, reinterpret_cast<char*>(block + 1));
  *block = {block_magic,
            static_cast<std::uint32_t>(size - sizeof header),
            static_cast<std::uint32_t>(first_records_size),
            Stream::records,
            0,
            0};
}

void create_file() {
  const std::size_t size = round_up(first_block_overhead + first_records_size + room_for_notes, page_size);
  // An earlier program image of this process has taken a lower number.
  for (std::uint32_t image = 0;; ++image) {
    file_path.assign(configuration.rank_directory, "/", configuration.host, "-", process.pid, "-", image,
                     file_suffix);
    const PrivateFile created(file_path.c_str(), O_RDWR | O_CREAT | O_EXCL);
    if (created.error() == EEXIST) continue;
    if (created.error() != 0) return fail(created.error());
    void* start = configuration.buffered ? BufferedBlocks::allocate(0, size) : map_extent(created, 0, size);
    if (start == nullptr) {
      system_call(SYS_unlink, file_path.c_str());
      return fail(ENOMEM);
    }
    file.size = size;
    fill_first_block(*static_cast<FileHeader*>(start), image, size);
    file.header = static_cast<FileHeader*>(start);
    if (!configuration.buffered) return;
    file.buffered.publish(start);
    if (const int error = file.buffered.flush(created.get())) fail(error);
    return;
  }
}

std::string_view describe_error(int error) {
  switch (error) {
    case ENOSPC: return "the disk is full";
    case EDQUOT: return "the disk quota is used up";
    case EFBIG: return "it has reached the limit on file sizes";
    case ESTALE:
    case ENOENT: return "it or its directory has been deleted";
    case EROFS:
    case EPERM:
    case EACCES: return "permission is denied";
    case ENOMEM: return "there is no memory";
    case EMFILE:
    case ENFILE: return "no file can be opened";
    default: return "the file system reports an error";
  }
}

}  // namespace

bool may_grow_file_to(std::uint64_t size) {
  rlimit limit{};
  return system_call(SYS_getrlimit, RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

void add_process_record(const RecordParts& record) {
  if (file.records_in_use.exchange(true)) return;
  if (FileHeader* header = file_header()) {
    auto* block = reinterpret_cast<BlockHeader*>(header + 1);
    if (sizeof *block + block->used + record.size() <= block->size) {
      record.write(reinterpret_cast<char*>(block + 1) + block->used);
      __atomic_store_n(&block->used, block->used + record.size(), __ATOMIC_RELEASE);
    }
  } else if (file.state == FileState::closed && first_records_size + record.size() <= sizeof first_records) {
    record.write(first_records + first_records_size);
    first_records_size += record.size();
  }
  file.records_in_use = false;
}

void add_note(std::string_view text) { add_process_record({RecordTag::note, {text}}); }

FileState open_file() {
  FileState state = file.state;
  if (state != FileState::closed) return state;
  const AllSignalsBlocked blocked;
  if (!file.state.compare_exchange_strong(state, FileState::opening)) return state;
  privately([] { create_file(); });
  file.state = file.header != nullptr ? FileState::open : FileState::failed;
  if (file.header != nullptr) start_background_thread();
  report_storage_failure();
  return file.state;
}

FileHeader* file_header() { return file.state == FileState::open ? file.header : nullptr; }

std::string_view path_of_file() { return file_path.view(); }

BlockHeader* allocate_block(Stream stream, std::uint32_t profile, std::uint64_t first, std::uint32_t size) {
  // Buffered blocks that cannot be written would pile up in memory.
  if (open_file() != FileState::open || (file.error != 0 && now_ns() < file.retry_ns)) return nullptr;
  const std::uint64_t offset = file.size.fetch_add(size);
  void* start = nullptr;
  if (configuration.buffered) {
    start = BufferedBlocks::allocate(offset, size);
  } else {
    privately([&] { start = map_extent(PrivateFile(file_path.c_str(), O_RDWR), offset, size); });
  }
  if (start == nullptr) {
    std::uint64_t end = offset + size;
    file.size.compare_exchange_strong(end, offset);
    fail(ENOMEM);
    report_storage_failure();
    return nullptr;
  }
  auto* block = static_cast<BlockHeader*>(start);
  *block = {0, size, 0, stream, profile, first};
  __atomic_store_n(&block->magic, block_magic, __ATOMIC_RELEASE);
  if (configuration.buffered) file.buffered.publish(block);
  return block;
}

void retire_block(BlockHeader* block) {
  if (configuration.buffered) {
    BufferedBlocks::retire(block);
  } else {
    unmap_memory(block, block->size);
  }
}

void flush_blocks() {
  if (!configuration.buffered) return;
  // Opened each time: closing is what sends the pages to a file server.
  const long descriptor = system_call(SYS_open, file_path.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) return fail(static_cast<int>(-descriptor));
  if (const int error = file.buffered.flush(static_cast<int>(descriptor))) fail(error);
  if (const long result = system_call(SYS_close, descriptor); result < 0) fail(static_cast<int>(-result));
}

void report_storage_failure() {
  if (file.error == 0 || file.reported.exchange(true)) return;
  static Text<sizeof(PathText) + 256> message;
  warn(message
           .assign("cannot write ", file_path.view(), ": ", describe_error(file.error),
                   "; the program goes on, and its profile is incomplete")
           .view());
}

void finish_file(Ending ending, int exit_status) {
  FileHeader* header = file_header();
  if (header == nullptr) return;
  update_status();
  // Other threads may be taking blocks that they will never write, so the size is asked for.
  struct stat written{};
  if (system_call(SYS_stat, file_path.c_str(), &written) == -ENOENT) fail(ENOENT);
  header->final_size = written.st_size;
  header->status.exit_status = exit_status;
  header->status.ending = ending;
  if (header->status.peak_memory_bytes == 0 || configuration.buffered) {
    privately([&] {
      header->status.peak_memory_bytes =
          std::max(header->status.peak_memory_bytes, read_status_number("VmHWM") * 1024);
      flush_blocks();
    });
  }
  report_storage_failure();
}

void reopen_file() {
  if (FileHeader* header = file_header()) header->status.ending = Ending::none;
}

bool remove_file() {
  file.reported = true;  // other threads may yet find it gone
  const bool removed = file_header() != nullptr && system_call(SYS_unlink, file_path.c_str()) == 0;
  file.reported = removed;
  return removed;
}

void forget_file() { std::construct_at(&file); }

}  // namespace sonde::runtime
