// Starting another program. The file is completed first, and Sonde is put back into an environment that has
// lost it. The caller may be the child of a vfork, so nothing here allocates.
#include <alloca.h>
#include <spawn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>

#include "hpcrun-like/handler/process.hpp"
#include "hpcrun-like/runtime/contract.hpp"
#include "hpcrun-like/runtime/lifetime.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/runtime/settings.hpp"
#include "hpcrun-like/runtime/signals.hpp"

SONDE_EXPORT int execveat(int, const char*, char* const[], char* const[], int) noexcept;

namespace sonde::runtime {
namespace {

using Words = char* const*;

// A list in the environment that must hold some of Sonde's entries.
class ListRepair {
 public:
  ListRepair(Words environment, std::string_view name, const char* needed) : name_(name) {
    if (const char* value = find_variable(environment, name)) present_ = value;
    if (needed != nullptr && present_.find(needed) == std::string_view::npos) missing_ = needed;
  }

  bool is_needed() const { return !missing_.empty(); }
  bool replaces(const char* entry) const {
    return is_needed() && entry + name_.size() + 1 == present_.data();
  }
  std::size_t size() const { return name_.size() + present_.size() + missing_.size() + 3; }

  char* write(char* entry) const {
    char* next = entry;
    for (const std::string_view part : {name_, {"="}, present_, {present_.empty() ? "" : ":"}, missing_}) {
      next = std::ranges::copy(part, next).out;
    }
    *next = 0;
    return entry;
  }

 private:
  std::string_view name_;
  std::string_view present_;
  std::string_view missing_;
};

template <class Start>
int with_sonde_in(Words environment, Start start) {
  const char* settings = find_variable(environment, settings_variable);
  // Other settings are those of a `sonde run` that this program has started.
  if (settings_entry() == nullptr ||
      (settings != nullptr && std::string_view(settings) != settings_entry() + sizeof settings_variable)) {
    return start(environment);
  }
  const ListRepair repairs[] = {{environment, "LD_PRELOAD", setting("preload")},
                                {environment, "LD_LIBRARY_PATH", setting("library_path")}};
  if (settings != nullptr && std::ranges::none_of(repairs, &ListRepair::is_needed)) return start(environment);

  std::size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  auto** repaired = static_cast<char**>(alloca((count + std::size(repairs) + 2) * sizeof(char*)));
  char** next = std::copy_if(environment, environment + count, repaired, [&](const char* entry) {
    return !repairs[0].replaces(entry) && !repairs[1].replaces(entry);
  });
  for (const ListRepair& repair : repairs) {
    if (repair.is_needed()) *next++ = repair.write(static_cast<char*>(alloca(repair.size())));
  }
  if (settings == nullptr) *next++ = settings_entry();
  *next = nullptr;
  return start(repaired);
}

template <class Exec>
int replace_image(Words environment, Exec exec) {
  finish_process(measurement::Ending::exec, 0);
  reveal_signal_mask();
  const bool is_followed = configuration.profile_children || is_measuring_this_process();
  const int result = is_followed ? with_sonde_in(environment, exec) : exec(environment);
  const int error = errno;
  conceal_signal_mask();
  resume_process();
  errno = error;
  return result;
}

template <class Spawn>
int spawn_child(Words environment, Spawn spawn) {
  reveal_signal_mask();
  const int result = configuration.profile_children ? with_sonde_in(environment, spawn) : spawn(environment);
  conceal_signal_mask();
  return result;
}

// Calls `exec` with the words up to a null pointer as an array.
template <class Exec>
int with_listed_words(const char* first, std::va_list& rest, Exec exec) {
  std::va_list counted;
  va_copy(counted, rest);
  std::size_t count = 1;
  for (const char* word = first; word != nullptr; word = va_arg(counted, const char*)) ++count;
  va_end(counted);
  auto** words = static_cast<char**>(alloca(count * sizeof(char*)));
  words[0] = const_cast<char*>(first);
  for (std::size_t i = 1; i < count; ++i) words[i] = va_arg(rest, char*);
  return exec(words);
}

}  // namespace
}  // namespace sonde::runtime

using namespace sonde::runtime;

SONDE_EXPORT int execve(const char* path, Words words, Words environment) noexcept {
  return replace_image(environment,
                       [&](Words repaired) { return SONDE_NEXT(execve)(path, words, repaired); });
}

SONDE_EXPORT int execvpe(const char* name, Words words, Words environment) noexcept {
  return replace_image(environment,
                       [&](Words repaired) { return SONDE_NEXT(execvpe)(name, words, repaired); });
}

SONDE_EXPORT int fexecve(int file, Words words, Words environment) noexcept {
  return replace_image(environment,
                       [&](Words repaired) { return SONDE_NEXT(fexecve)(file, words, repaired); });
}

int execveat(int directory, const char* path, Words words, Words environment, int flags) noexcept {
  return replace_image(environment, [&](Words repaired) {
    return SONDE_NEXT(execveat)(directory, path, words, repaired, flags);
  });
}

SONDE_EXPORT int execv(const char* path, Words words) noexcept { return execve(path, words, environ); }

SONDE_EXPORT int execvp(const char* name, Words words) noexcept { return execvpe(name, words, environ); }

SONDE_EXPORT int execl(const char* path, const char* first, ...) noexcept {
  std::va_list rest;
  va_start(rest, first);
  const int result = with_listed_words(first, rest, [&](Words words) { return execv(path, words); });
  va_end(rest);
  return result;
}

SONDE_EXPORT int execlp(const char* name, const char* first, ...) noexcept {
  std::va_list rest;
  va_start(rest, first);
  const int result = with_listed_words(first, rest, [&](Words words) { return execvp(name, words); });
  va_end(rest);
  return result;
}

SONDE_EXPORT int execle(const char* path, const char* first, ...) noexcept {
  std::va_list rest;
  va_start(rest, first);
  const int result =
      with_listed_words(first, rest, [&](Words words) { return execve(path, words, va_arg(rest, Words)); });
  va_end(rest);
  return result;
}

SONDE_EXPORT int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                             const posix_spawnattr_t* attributes, Words words, Words environment) {
  return spawn_child(environment, [&](Words repaired) {
    return SONDE_NEXT(posix_spawn)(child, path, actions, attributes, words, repaired);
  });
}

SONDE_EXPORT int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                              const posix_spawnattr_t* attributes, Words words, Words environment) {
  return spawn_child(environment, [&](Words repaired) {
    return SONDE_NEXT(posix_spawnp)(child, name, actions, attributes, words, repaired);
  });
}
