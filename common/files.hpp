#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace sonde {

// Owns a file descriptor. A negative one is empty.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// Reads to the end. `name` is for the error message.
std::string read_all(const Descriptor& file, const std::string& name);
std::string read_file(const std::filesystem::path& path);

// Writes under a temporary name and renames, so that no reader ever sees a part.
void write_file(const std::filesystem::path& path, std::string_view content);

// A name beside `path` that no other process or thread, on any host, is using.
std::filesystem::path temporary_name(const std::filesystem::path& path);

// $XDG_CACHE_HOME/sonde/`part`, created. Empty if there is nowhere to keep a cache.
std::filesystem::path cache_directory(std::string_view part);

}  // namespace sonde
