// Calls that change what the process is made of: its libraries and its namespaces.
#include <sched.h>

#include <cerrno>

#include "hpcrun-like/handler/background.hpp"
#include "hpcrun-like/handler/modules.hpp"
#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/runtime/next.hpp"

namespace sonde::runtime {
namespace {

// The kernel refuses some namespaces to a process with a second thread, or with one that has only just ended.
template <class Call>
int without_sondes_threads(Call call) {
  if (!is_measuring_this_process()) return call();
  const AllSignalsBlocked blocked;
  const bool had_thread = stop_background_thread();
  const timespec moment = to_timespec(1'000'000);
  int result = call();
  for (int attempt = 0; result != 0 && errno == EINVAL && attempt < 20; ++attempt) {
    system_call(SYS_nanosleep, &moment, nullptr);
    result = call();
  }
  if (had_thread) start_background_thread();
  return result;
}

}  // namespace
}  // namespace sonde::runtime

using namespace sonde::runtime;

SONDE_EXPORT int dlclose(void* library) noexcept {
  begin_unloading();
  const int result = SONDE_NEXT(dlclose)(library);
  end_unloading();
  return result;
}

SONDE_EXPORT int unshare(int flags) noexcept {
  return without_sondes_threads([&] { return SONDE_NEXT(unshare)(flags); });
}

SONDE_EXPORT int setns(int descriptor, int kind) noexcept {
  return without_sondes_threads([&] { return SONDE_NEXT(setns)(descriptor, kind); });
}
