#include "hpcrun-like/plugins/mpi/emulated.hpp"

#include <cstring>

namespace sonde::runtime::mpi {
namespace {

constexpr int undefined = -32766;  // MPI_UNDEFINED, in all three interfaces

int& int_at(Word address, int index = 0) { return reinterpret_cast<int*>(address)[index]; }

// The requests of a call that asks after several.
struct Requests {
  const Abi& abi;
  int count;
  Word handles;

  bool is_null(int index) const { return abi.handle_at(handles, index) == abi.null_request; }

  // If it is, its status becomes the `nth` of `statuses`.
  bool is_complete(int index, Word statuses, int nth) const {
    int flag = 0;
    std::uint64_t status[largest_status / sizeof(std::uint64_t)] = {};
    ask<"PMPI_Request_get_status">(abi.handle_at(handles, index), &flag, status);
    if (flag != 0 && statuses != abi.ignored_status)
      std::memcpy(reinterpret_cast<void*>(statuses + nth * abi.status_size), status, abi.status_size);
    return flag != 0;
  }

  // Returns how many of up to `most` have completed, or `undefined` if all are null.
  int find_complete(int most, Word indices, Word statuses) const {
    int found = undefined;
    for (int index = 0; index < count && found < most; ++index) {
      if (is_null(index)) continue;
      found = std::max(found, 0);
      if (is_complete(index, statuses, found)) int_at(indices, found++) = index;
    }
    return found;
  }
};

bool get_status_of_all(const Requests& requests, Word flag, Word statuses) {
  int index = 0;
  while (index < requests.count && requests.is_complete(index, statuses, index)) ++index;
  int_at(flag) = index >= requests.count ? 1 : 0;
  return true;
}

bool get_status_of_any(const Requests& requests, Word index, Word flag, Word status) {
  int_at(index) = undefined;
  const int found = requests.find_complete(1, index, status);
  int_at(flag) = found != 0 ? 1 : 0;
  return found != undefined || ask<"PMPI_Request_get_status">(requests.abi.null_request, flag, status);
}

bool get_status_of_some(const Requests& requests, Word found, Word indices, Word statuses) {
  int_at(found) = requests.find_complete(requests.count, indices, statuses);
  return true;
}

bool detach_buffer(Word address, Word wide_size) {
  int size = 0;
  if (!ask<"PMPI_Buffer_detach">(address, &size)) return false;
  *reinterpret_cast<std::int64_t*>(wide_size) = size;
  return true;
}

bool flush_buffer() {
  void* buffer = nullptr;
  int size = 0;
  return ask<"PMPI_Buffer_detach">(&buffer, &size) && ask<"PMPI_Buffer_attach">(buffer, size);
}

}  // namespace

std::optional<int> emulate(const Abi& abi, const Symbol& symbol, const Words& words) {
  const std::string_view name = symbol.function.texts.substr(0, symbol.function.texts.find('\0'));
  const Requests requests{abi, static_cast<int>(words[0]), words[1]};
  const auto result = [&](bool succeeded) { return succeeded ? 0 : abi.other_error; };
  if (name == "Request_get_status_all") return result(get_status_of_all(requests, words[2], words[3]));
  if (name == "Request_get_status_any")
    return result(get_status_of_any(requests, words[2], words[3], words[4]));
  if (name == "Request_get_status_some")
    return result(get_status_of_some(requests, words[2], words[3], words[4]));
  if (name == "Buffer_detach") return result(detach_buffer(words[0], words[1]));
  if (name == "Buffer_flush") return result(flush_buffer());
  // The info holds only hints.
  if (name == "Comm_idup_with_info") return result(ask<"PMPI_Comm_idup">(words[0], words[2], words[3]));
  return std::nullopt;
}

}  // namespace sonde::runtime::mpi
