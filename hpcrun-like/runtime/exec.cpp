// Starting another program. The file is completed first, and Sonde is put back into an environment that has
// lost it, with a stamp of the time. The caller may be the child of a vfork, so nothing here allocates.
#include <alloca.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdarg>

#include "hpcrun-like/base/contract.hpp"
#include "hpcrun-like/base/exec_stamp.hpp"
#include "hpcrun-like/runtime/lifetime.hpp"
#include "hpcrun-like/runtime/next.hpp"
#include "hpcrun-like/runtime/optional_paths.hpp"
#include "hpcrun-like/runtime/plugins.hpp"
#include "hpcrun-like/runtime/settings.hpp"
#include "hpcrun-like/runtime/signals.hpp"
#include "hpcrun-like/store/process.hpp"

SONDE_EXPORT int execveat(int, const char*, char* const[], char* const[], int) noexcept;

namespace sonde::runtime {
namespace {

using Words = char* const*;

constexpr std::size_t most_variables_to_stamp = 2048;

// A list in the environment that must hold some of Sonde's entries.
class ListRepair {
 public:
  ListRepair(Words environment, std::string_view name, const char* needed, const char* also_needed = nullptr)
      : name_(name) {
    if (const char* value = find_variable(environment, name)) present_ = value;
    const auto if_missing = [&](const char* entry) {
      return entry != nullptr && present_.find(entry) == std::string_view::npos ? entry : "";
    };
    missing_ = {if_missing(needed), if_missing(also_needed)};
  }

  bool is_needed() const { return !missing_[0].empty() || !missing_[1].empty(); }
  bool replaces(const char* entry) const {
    return is_needed() && entry + name_.size() + 1 == present_.data();
  }
  std::size_t size() const {
    return name_.size() + present_.size() + missing_[0].size() + missing_[1].size() + 4;
  }

  char* write(char* entry) const {
    char* next = std::ranges::copy(name_, entry).out;
    *next++ = '=';
    const char* const list = next;
    for (const std::string_view part : {present_, missing_[0], missing_[1]}) {
      if (next != list && !part.empty()) *next++ = ':';
      next = std::ranges::copy(part, next).out;
    }
    *next = 0;
    return entry;
  }

 private:
  std::string_view name_;
  std::string_view present_;
  std::array<std::string_view, 2> missing_;
};

template <class Start>
int with_sonde_in(const char* program, Words environment, const ExecStamp& stamp, Start start) {
  const char* settings = find_variable(environment, settings_variable);
  // Other settings are those of a `sonde run` that this program has started.
  if (settings_entry() == nullptr ||
      (settings != nullptr && std::string_view(settings) != settings_entry() + sizeof settings_variable)) {
    return start(environment);
  }
  const char* plugin = plugin_needed_by(program != nullptr ? program : "");
  const ListRepair repairs[] = {{environment, "LD_PRELOAD", setting(Setting::preload), plugin},
                                {environment, "LD_LIBRARY_PATH", setting(Setting::library_path)},
                                {environment, "ASAN_OPTIONS", asan_option}};
  const char* old_stamp = find_variable(environment, exec_stamp_variable);
  Text<160> stamp_entry;
  stamp_entry.assign(exec_stamp_variable, "=", stamp.text().view());

  std::size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  // The stamp alone is not worth the risk of copying the list to a small stack.
  const bool may_stamp = count <= most_variables_to_stamp && sonde_runtime_has_stack_room();
  if (!may_stamp && settings != nullptr && std::ranges::none_of(repairs, &ListRepair::is_needed))
    return start(environment);
  auto** repaired = static_cast<char**>(alloca((count + std::size(repairs) + 3) * sizeof(char*)));
  char** next = std::copy_if(environment, environment + count, repaired, [&](const char* entry) {
    return entry + sizeof exec_stamp_variable != old_stamp &&
           std::ranges::none_of(repairs, [&](const ListRepair& repair) { return repair.replaces(entry); });
  });
  for (const ListRepair& repair : repairs) {
    if (repair.is_needed()) *next++ = repair.write(static_cast<char*>(alloca(repair.size())));
  }
  if (settings == nullptr) *next++ = settings_entry();
  *next++ = const_cast<char*>(stamp_entry.c_str());
  *next = nullptr;
  return start(repaired);
}

template <class Exec>
int replace_image(const char* program, Words environment, Exec exec) {
  finish_process(measurement::Ending::exec, 0);
  reveal_signal_mask();
  const bool is_followed = configuration.profile_children || is_measuring_this_process();
  const int result = is_followed ? with_sonde_in(program, environment, ExecStamp::of_this_thread(), exec)
                                 : exec(environment);
  const int error = errno;
  conceal_signal_mask();
  resume_process();
  errno = error;
  return result;
}

template <class Spawn>
int spawn_child(const char* program, Words environment, Spawn spawn) {
  reveal_signal_mask();
  const int result = configuration.profile_children
                         ? with_sonde_in(program, environment, ExecStamp::of_new_child(), spawn)
                         : spawn(environment);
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
  return replace_image(path, environment,
                       [&](Words repaired) { return SONDE_NEXT(execve)(path, words, repaired); });
}

SONDE_EXPORT int execvpe(const char* name, Words words, Words environment) noexcept {
  return replace_image(name, environment,
                       [&](Words repaired) { return SONDE_NEXT(execvpe)(name, words, repaired); });
}

SONDE_EXPORT int fexecve(int file, Words words, Words environment) noexcept {
  return replace_image("", environment,
                       [&](Words repaired) { return SONDE_NEXT(fexecve)(file, words, repaired); });
}

SONDE_ONLY_AS(execveat, "GLIBC_2.34")
int execveat(int directory, const char* path, Words words, Words environment, int flags) noexcept {
  return replace_image(path, environment, [&](Words repaired) {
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

namespace {

// Before glibc 2.36, RTLD_NEXT gives a function's oldest version. That of posix_spawn hands a file that is no
// program to the shell, where the program expects ENOEXEC.
template <SymbolName Name>
class NextSpawn {
 public:
  static auto function() {
    return reinterpret_cast<decltype(&posix_spawn)>(found_at_load_ != nullptr ? found_at_load_ : find());
  }

 private:
  static void* find() {
    void* next = NextSymbol<Name>::function();
    void* oldest = dlvsym(RTLD_NEXT, Name.letters, "GLIBC_2.2.5");
    if (oldest == nullptr) dlerror();
    return next == oldest ? dlvsym(RTLD_NEXT, Name.letters, "GLIBC_2.15") : next;
  }

  static inline void* found_at_load_ = find();
};

}  // namespace

SONDE_EXPORT int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                             const posix_spawnattr_t* attributes, Words words, Words environment) {
  return spawn_child(path, environment, [&](Words repaired) {
    return NextSpawn<"posix_spawn">::function()(child, path, actions, attributes, words, repaired);
  });
}

SONDE_EXPORT int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                              const posix_spawnattr_t* attributes, Words words, Words environment) {
  return spawn_child(name, environment, [&](Words repaired) {
    return NextSpawn<"posix_spawnp">::function()(child, name, actions, attributes, words, repaired);
  });
}
