#include "prof-db/support/shared_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "common/error.hpp"

namespace sonde::prof {

SharedFile::SharedFile(const std::filesystem::path& path, Mode mode) : name_(path) {
  const int flags = mode == Mode::create  ? O_RDWR | O_CREAT | O_EXCL
                    : mode == Mode::write ? O_WRONLY
                                          : O_RDONLY;
  file_ = Descriptor(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (file_) return;
  if (mode != Mode::create && errno == ENOENT)
    throw Error("cannot find " + name_ +
                "; under MPI, the database must be on a file system that all ranks share");
  throw system_error("cannot open " + name_, errno);
}

void SharedFile::write(std::uint64_t offset, Bytes bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw system_error("cannot write " + name_, errno);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void SharedFile::read(std::uint64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw system_error("cannot read " + name_, count == 0 ? EIO : errno);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void SharedFile::resize(std::uint64_t size) const {
  if (ftruncate(file_.get(), static_cast<off_t>(size)) != 0)
    throw system_error("cannot write " + name_, errno);
}

void SharedFile::write_behind() const { posix_fadvise(file_.get(), 0, 0, POSIX_FADV_DONTNEED); }

void SharedFile::close() {
  // Closing any descriptor of a file flushes it, so a duplicate lets Descriptor keep its own.
  const int duplicate = dup(file_.get());
  if (duplicate < 0 || ::close(duplicate) != 0) throw system_error("cannot write " + name_, errno);
  file_ = Descriptor();
}

Piece Appender::add(std::string_view bytes) {
  constexpr std::size_t bytes_in_write = 1 << 20;
  std::unique_lock lock(mutex_);
  const Piece piece{std::exchange(size_, size_ + bytes.size()), bytes.size()};
  if (unwritten_.size() + bytes.size() <= bytes_in_write) {
    unwritten_.reserve(bytes_in_write);
    unwritten_ += bytes;
    return piece;
  }
  const std::string before = std::exchange(unwritten_, {});
  lock.unlock();
  file_.write_all(piece.offset - before.size(), before);
  file_.write_all(piece.offset, bytes);
  return piece;
}

void Appender::flush() {
  file_.write_all(size_ - unwritten_.size(), unwritten_);
  unwritten_.clear();
}

void PieceReader::start(std::span<const Piece> pieces) {
  pieces_ = pieces;
  held_ = {};
}

Bytes PieceReader::next() {
  constexpr std::uint64_t widest_gap = 4096;
  constexpr std::uint64_t longest_read = 256 << 10;
  const Piece wanted = pieces_.front();
  pieces_ = pieces_.subspan(1);
  if (wanted.size == 0) return {};
  if (wanted.offset + wanted.size > held_.offset + held_.size) {
    held_ = wanted;
    for (const Piece& piece : pieces_) {
      const std::uint64_t size = piece.offset + piece.size - held_.offset;
      if (piece.offset > held_.offset + held_.size + widest_gap || size > longest_read) break;
      held_.size = size;
    }
    if (buffer_.size() < held_.size) buffer_.resize(held_.size);
    file_.read(held_.offset, std::span(buffer_).first(held_.size));
  }
  return Bytes(buffer_).subspan(wanted.offset - held_.offset, wanted.size);
}

void create_file(const std::filesystem::path& path, std::string_view content) {
  SharedFile file(path, SharedFile::Mode::create);
  file.write_all(0, content);
  file.close();
}

}  // namespace sonde::prof
