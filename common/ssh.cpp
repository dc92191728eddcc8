#include "common/ssh.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "common/error.hpp"
#include "common/text.hpp"

namespace sonde {
namespace {

constexpr int setup_failed = 253;
constexpr int sonde_is_missing = 254;
constexpr int ssh_failed = 255;

// ssh hands its command to the user's login shell, which may be tcsh or fish. Within single quotes, all
// shells leave these characters alone, and printf in `sh` decodes the others.
std::string for_any_shell(const std::string& script) {
  std::string encoded;
  for (const char letter : script) {
    if (letter >= ' ' && letter <= '~' &&
        std::string_view("'\"\\!%").find(letter) == std::string_view::npos) {
      encoded += letter;
    } else {
      std::array<char, 5> octal{};
      std::snprintf(octal.data(), octal.size(), "\\%03o", static_cast<unsigned char>(letter));
      encoded += octal.data();
    }
  }
  return R"sh(sh -c 'eval "$(printf "$0")"' ')sh" + encoded + "'";
}

}  // namespace

std::string remote_path(const std::string& path) {
  if (path.starts_with('/')) return shell_quoted(path);
  const std::size_t slash = std::min(path.find('/'), path.size());
  const std::string user = path.starts_with('~') ? path.substr(1, slash - 1) : "";
  if (!path.starts_with('~') || (!user.empty() && shell_quoted(user) != user))
    return shell_quoted("./" + path);
  return "~" + user + "/" + shell_quoted(path.substr(std::min(slash + 1, path.size())));
}

// A login shell, for `module`. What it and the set-up print goes to standard error, apart from the results.
Command Remote::command(const std::string& arguments, bool with_terminal) const {
  if (host.starts_with('-')) throw Error("'" + host + "' is no host name");
  const std::string script = "eval " + shell_quoted(setup) + " || exit " + std::to_string(setup_failed) +
                             "; command -v sonde >/dev/null || exit " + std::to_string(sonde_is_missing) +
                             "; exec sonde " + arguments + " >&9 9>&-";
  const Command shell{"sh", "-c", R"sh(exec 9>&1 >&2; exec "$(command -v bash || echo sh)" -lc "$0")sh",
                      script};
  return {"ssh",
          with_terminal ? "-t" : "-T",
          "-o",
          "ServerAliveInterval=30",
          "--",
          host,
          for_any_shell("exec " + shell_command(shell))};
}

void Remote::explain_failure(int status) const {
  if (status == setup_failed) throw Error("the set-up command failed on " + host + ": " + setup);
  if (status == sonde_is_missing) {
    throw Error("there is no sonde on the PATH of " + host +
                "; install it there, or add it with --remote-setup 'module load sonde'");
  }
  if (status == ssh_failed) fail_for_connection();
}

void Remote::fail_for_connection() const {
  throw Error("the connection to " + host + " failed or was lost; whatever was measured is still there");
}

}  // namespace sonde
