// The launcher's MPI library, loaded at run time, so that one program builds databases under any of them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sonde::prof {

// The few calls that the builder makes, all on the world. They hide which of the three binary interfaces the
// library has: Open MPI's, MPICH's or the standard's.
class MpiLibrary {
 public:
  // `choice` is "openmpi", "mpich", "any" or the path of a library. Empty if there is no such library here.
  static std::optional<MpiLibrary> load(const std::string& choice);

  void start() const;
  void finish() const;
  void abort(int status) const;
  unsigned rank() const;
  unsigned size() const;

  void send(unsigned rank, std::string_view bytes) const;
  std::optional<int> size_of_waiting_message(unsigned rank) const;
  void receive(unsigned rank, char* bytes, int size) const;

 private:
  using Handle = std::uintptr_t;  // MPICH's are ints, which travel in the same registers

  MpiLibrary(void* library, Handle world, Handle byte, int funnelled)
      : library_(library), world_(world), byte_(byte), funnelled_(funnelled) {}

  static std::optional<MpiLibrary> open(const std::string& file);

  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const;

  void* library_;
  Handle world_;
  Handle byte_;
  int funnelled_;  // MPI_THREAD_FUNNELED
};

}  // namespace sonde::prof
