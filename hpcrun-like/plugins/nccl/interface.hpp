// As much of NCCL's interface for profilers as Sonde uses, in its versions 1 to 6. Sonde needs no header of
// NCCL's. A descriptor goes on after the fields that are here.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sonde::nccl {

enum EventType : std::uint8_t { group_event = 1, collective_event = 2, message_event = 4 };

// Up to version 3 each event names its communicator, and later a context stands for one.
struct Named {
  const char* name;
  std::uint64_t communicator;
};
struct Unnamed {};

// `Word` is how a function and a type of data are given: as a number in version 1, and then by name.
template <class Type, class Naming, class Word>
struct Descriptor {
  struct Collective {
    [[no_unique_address]] Naming naming;
    std::uint64_t number;  // counts each function on each communicator
    Word function;
    const void *sent, *received;
    std::size_t count;
    int root;
    Word data_type;
  };
  struct Message {
    [[no_unique_address]] Naming naming;
    Word function;
    const void* buffer;
    Word data_type;
    std::size_t count;
    int peer;
  };

  Type type;
  void* parent;
  int rank;
  union {
    Collective collective;
    Message message;
  };
};

using Descriptor1 = Descriptor<std::uint8_t, Named, std::uint8_t>;
using Descriptor2 = Descriptor<std::uint8_t, Named, const char*>;  // and 3
using Descriptor4 = Descriptor<std::uint8_t, Unnamed, const char*>;
using Descriptor5 = Descriptor<std::uint64_t, Unnamed, const char*>;  // and 6

using Start1 = int(void** context, int* events);
using Start4 = int(void** context, int* events, const char* name, std::uint64_t communicator, int nodes,
                   int ranks, int rank, void* log);
using Start5 = int(void** context, std::uint64_t communicator, int* events, const char* name, int nodes,
                   int ranks, int rank, void* log);

// Each returns 0 for success.
template <class Start, class Described>
struct Profiler {
  const char* name;
  Start* start;
  int (*begin_event)(void* context, void** event, const Described* descriptor);
  int (*end_event)(void* event);
  int (*note_state)(void* event, int state, void* arguments);
  int (*finish)(void* context);
};

}  // namespace sonde::nccl
