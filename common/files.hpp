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
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

// Reads to the end. `name` is for the error message.
std::string read_all(const Descriptor& file, const std::string& name);
std::string read_file(const std::filesystem::path& path);

// An OutputFile, in one step.
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace sonde
