#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "common/files.hpp"
#include "common/mapped_file.hpp"

namespace sonde::prof {

// A file that many threads and ranks read or write at once, each at offsets of its own. Over NFS, what one
// rank has written is certain to reach another only if the first closes the file before the second opens it.
class SharedFile {
 public:
  enum class Mode { create, write, read };

  SharedFile() = default;
  SharedFile(const std::filesystem::path& path, Mode mode);

  void write(std::uint64_t offset, Bytes bytes) const;
  void read(std::uint64_t offset, std::span<std::byte> bytes) const;
  void resize(std::uint64_t size) const;
  // Starts to store what has been written, and takes what is stored out of the page cache.
  void write_behind() const;

  template <class Range>
  void write_all(std::uint64_t offset, const Range& range) const {
    write(offset, std::as_bytes(std::span(range)));
  }
  template <class Range>
  void read_all(std::uint64_t offset, Range&& range) const {
    read(offset, std::as_writable_bytes(std::span(range)));
  }

  // Network file systems report a full disk only now, so a writer has to call this.
  void close();

 private:
  std::string name_;
  Descriptor file_;
};

struct Piece {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// Lets many threads add pieces to an empty file. They are written a megabyte at a time: a write of a few
// kilobytes costs several times as much for each byte, and leaves small pages that are slow to read too.
class Appender {
 public:
  explicit Appender(const SharedFile& file) : file_(file) {}

  Piece add(std::string_view bytes);
  // Between adding pieces and reading them, by one thread.
  void flush();

 private:
  const SharedFile& file_;
  std::mutex mutex_;
  std::uint64_t size_ = 0;
  std::string unwritten_;  // the file's last bytes
};

// Reads pieces of a file in rising order, those that lie close together with one system call.
class PieceReader {
 public:
  explicit PieceReader(const SharedFile& file) : file_(file) {}

  void start(std::span<const Piece> pieces);
  // The bytes are valid until the next call.
  Bytes next();

 private:
  const SharedFile& file_;
  std::span<const Piece> pieces_;
  std::vector<std::byte> buffer_;
  Piece held_;
};

// Creates a file with this content.
void create_file(const std::filesystem::path& path, std::string_view content);

}  // namespace sonde::prof
