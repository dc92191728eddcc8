// What -e MPI records.
#pragma once

#include "common/schema/metrics.hpp"
#include "common/schema/rows.hpp"

namespace sonde::schema::mpi {

inline constexpr Metric time{"MPI (sec)", Unit::seconds};
inline constexpr Metric calls{"MPI Calls"};
inline constexpr Metric bytes_sent{"MPI Bytes Sent", Unit::bytes};
inline constexpr Metric bytes_received{"MPI Bytes Received", Unit::bytes};
inline constexpr Metric bytes_written{"MPI Bytes Written", Unit::bytes};
inline constexpr Metric bytes_read{"MPI Bytes Read", Unit::bytes};

// What a CallRow's `kind` holds.
namespace kinds {
inline constexpr std::string_view environment = "environment", point_to_point = "point_to_point",
                                  wait = "wait", collective = "collective", communicator = "communicator",
                                  one_sided = "one_sided", file = "file";
}

// The stated bytes are those of the calls' counts, as mpiP takes them.
struct CallRow {
  static constexpr std::string_view table = "mpi_calls";
  SONDE_NUMBERS(context, calls, ns, min_ns, max_ns, out_bytes, in_bytes, stated_bytes, min_stated,
                max_stated);
  SONDE_TEXTS(call, kind);
};

// `up_to` is the power of two that the messages do not exceed.
struct SizeRow {
  static constexpr std::string_view table = "mpi_sizes";
  SONDE_NUMBERS(context, up_to, messages, bytes);
};

struct TrafficRow {
  static constexpr std::string_view table = "mpi_traffic";
  SONDE_NUMBERS(from, to, messages, bytes);
};

// The application's time runs from MPI_Init to the last call that was seen.
struct RankRow {
  static constexpr std::string_view table = "mpi_ranks";
  SONDE_NUMBERS(rank, size, application_ns);
};

// The call that a thread is in. The builder adds its time to the other tables, and leaves this one out.
// `since_ns` counts from 1970, and is 0 between calls.
struct OpenCallRow {
  static constexpr std::string_view table = "mpi_open_calls";
  SONDE_NUMBERS(context, application_ns, since_ns);
};

}  // namespace sonde::schema::mpi
