#include "structure/elf/debuginfod.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "common/environment.hpp"
#include "common/error.hpp"
#include "common/files.hpp"
#include "common/text.hpp"

namespace sonde::structure {
namespace {

namespace fs = std::filesystem;

std::atomic<bool> has_given_up = false;

fs::path earlier_download(const std::string& build_id) {
  fs::path cache = variable("DEBUGINFOD_CACHE_PATH");
  if (cache.empty()) {
    const fs::path caches = variable("XDG_CACHE_HOME");
    cache = (caches.empty() ? fs::path(variable("HOME")) / ".cache" : caches) / "debuginfod_client";
  }
  fs::path file = cache / build_id / "debuginfo";
  std::error_code error;
  // An empty file records that no server had it.
  return fs::file_size(file, error) > 0 && !error ? file : fs::path();
}

void give_up(int error_number) {
  if (has_given_up.exchange(true)) return;
  const std::string servers = without_secrets(std::vector{variable("DEBUGINFOD_URLS")}).front();
  warn(system_error("no debug files from " + servers, error_number).what() +
       std::string("; not asking again. Unset DEBUGINFOD_URLS, or raise DEBUGINFOD_TIMEOUT"));
}

}  // namespace

void shorten_debuginfod_waits() {
  setenv("DEBUGINFOD_TIMEOUT", "10", 0);
  setenv("DEBUGINFOD_RETRY_LIMIT", "0", 0);
}

// The library is loaded only if the user has named servers, since it brings in a web client.
fs::path download_debug_file(const std::string& build_id) {
  if (variable("DEBUGINFOD_URLS").empty() || build_id.empty()) return {};
  if (has_given_up) return earlier_download(build_id);
  static void* const library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return {};
  const auto begin = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"));
  const auto end = reinterpret_cast<void (*)(void*)>(dlsym(library, "debuginfod_end"));
  const auto find =
      reinterpret_cast<int (*)(void*, const char*, int, char**)>(dlsym(library, "debuginfod_find_debuginfo"));
  void* client = begin != nullptr && end != nullptr && find != nullptr ? begin() : nullptr;
  if (client == nullptr) return {};
  char* found = nullptr;
  const Descriptor file(find(client, build_id.c_str(), 0, &found));  // length 0: the id is in hexadecimal
  fs::path path = file && found != nullptr ? found : "";
  std::free(found);
  end(client);
  if (const int error = -file.get(); !file && error != ENOENT && error != EFBIG) give_up(error);
  return path;
}

}  // namespace sonde::structure
