// Plays what ../recorder.cpp has saved of a run: the same callbacks and the same bytes, at the same pace.
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <vector>

#include "double.hpp"

namespace cuda_double {
namespace {

// Its times are moved to this run, and its name is one in this process.
void replay_record(std::istream& line, std::uint64_t shift_ns) {
  std::string digits, name;
  line >> digits;
  std::getline(line >> std::ws, name);
  std::vector<std::uint64_t> words(digits.size() / 16 + 1);
  auto* bytes = reinterpret_cast<std::uint8_t*>(words.data());
  for (std::size_t i = 0; i < digits.size() / 2; ++i)
    bytes[i] = std::stoi(digits.substr(2 * i, 2), nullptr, 16);
  auto* kernel = reinterpret_cast<SONDE_CUPTI_Kernel*>(bytes);
  if (kernel->kind == CUPTI_ACTIVITY_KIND_DEVICE) {
    reinterpret_cast<SONDE_CUPTI_Device*>(bytes)->name = strdup(name.c_str());
  } else if (kernel->kind != CUPTI_ACTIVITY_KIND_MEMORY2 && kernel->start != 0) {
    // All the other kinds have their times where a kernel has.
    kernel->start += shift_ns;
    kernel->end += shift_ns;
  }
  if (kernel->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) kernel->name = strdup(name.c_str());
  add_recorded(bytes, digits.size() / 2);
}

}  // namespace

void replay(const char* path) {
  std::ifstream file(path);
  require(file.good() && cuInit(0) == CUDA_SUCCESS, "the recording can be read");
  std::uint64_t shift_ns = 0;
  std::map<std::pair<int, std::uint32_t>, std::uint64_t> client_data;  // by domain and correlation
  for (std::string text; std::getline(file, text);) {
    std::istringstream line(text);
    std::string what;
    std::uint64_t time_ns = 0;
    line >> what >> time_ns;
    if (what == "start") shift_ns = now_ns() - time_ns;
    sleep_until(time_ns + shift_ns);
    if (what == "record") replay_record(line, shift_ns);
    if (std::uint32_t device = 0; what == "context" && line >> device) use_device(device);
    if (what != "enter" && what != "exit") continue;
    int domain = 0, status = 0;
    std::uint32_t id = 0, correlation = 0;
    line >> domain >> id >> correlation >> status;
    const CUpti_CallbackData data{.callbackSite = what == "enter" ? CUPTI_API_ENTER : CUPTI_API_EXIT,
                                  .functionReturnValue = &status,
                                  .correlationData = &client_data[{domain, correlation}],
                                  .correlationId = correlation};
    call_client(static_cast<CUpti_CallbackDomain>(domain), id, &data);
  }
}

}  // namespace cuda_double
