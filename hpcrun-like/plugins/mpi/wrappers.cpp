// The exported functions, made from the table.
//
// The PMPI_ names are defined too, since the Fortran bindings of Open MPI, and some of MPICH's, call those
// directly. That serves mpif.h, `use mpi` and `use mpi_f08` from any compiler with no Fortran wrappers.
#include "common/schema/mpi.hpp"
#include "hpcrun-like/plugins/mpi/untimed_polls.hpp"
#include "hpcrun-like/runtime/next.hpp"

namespace sonde::runtime::mpi {

// A function with fewer parameters passes on words of its caller's frame, which nobody looks at.
#define WRAPPER(symbol, name, has_wide_counts)                                                            \
  SONDE_ONLY_AS(symbol, "SONDE")                                                                          \
  SONDE_EXPORT int symbol(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, Word j, \
                          Word k, Word l, Word m) {                                                       \
    static constinit Symbol own{function_##name, #symbol, has_wide_counts};                               \
    return enter<function_##name>(own, SONDE_CALLER, a, b, c, d, e, f, g, h, i, j, k, l, m);              \
  }

#define CALL(name, kind, flow, parameters)                                                    \
  static_assert(schema::mpi::kinds::kind == #kind);                                           \
  constexpr Function function_##name{                                                         \
      {#name "\0" #kind, sizeof #name + sizeof #kind}, Family::kind, Flow::flow, parameters}; \
  WRAPPER(MPI_##name, name, false)                                                            \
  WRAPPER(PMPI_##name, name, false)

#define SIZED(name, kind, flow, parameters) \
  CALL(name, kind, flow, parameters)        \
  WRAPPER(MPI_##name##_c, name, true)       \
  WRAPPER(PMPI_##name##_c, name, true)

#define COLLECTIVE(FORM, name, nonblocking_name, flow, parameters) \
  FORM(name, collective, flow, parameters)                         \
  FORM(nonblocking_name, collective, flow, parameters " request")  \
  FORM(name##_init, collective, flow, parameters " _ request")

#include "hpcrun-like/plugins/mpi/table.hpp"

}  // namespace sonde::runtime::mpi
