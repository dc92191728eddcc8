// Unloading a library, which must not happen under a walk of the stack.
#include "hpcrun-like/handler/modules.hpp"
#include "hpcrun-like/runtime/next.hpp"

using namespace sonde::runtime;

SONDE_EXPORT int dlclose(void* library) noexcept {
  begin_unloading();
  const int result = SONDE_NEXT(dlclose)(library);
  end_unloading();
  return result;
}
