// What every run records of cores, page faults and locks.
#pragma once

#include "common/schema/rows.hpp"

namespace sonde::schema::system {

// The cores that a thread was bound to when it had run for `cpu_ns`. A thread that is bound anew gets another
// row. `usable` are those that its control group has, and both lists read as "0-3,8". The group's quota is in
// thousandths of a core, and 0 if it has none.
struct CoresRow {
  static constexpr std::string_view table = "thread_cores";
  SONDE_NUMBERS(key, cpu_ns, quota);
  SONDE_TEXTS(bound, usable);
};

// Sampled time in the kernel's handling of page faults. `repeated_ns` is the part for those that did not
// raise the process's peak of memory: as many pages had been given back before.
struct FaultRow {
  static constexpr std::string_view table = "page_faults";
  SONDE_NUMBERS(context, faults, ns, repeated_ns);
};

// Sampled time for which a call path held a mutex that another thread was waiting for.
struct HoldRow {
  static constexpr std::string_view table = "lock_holders";
  SONDE_NUMBERS(context, ns);
};

}  // namespace sonde::schema::system
