#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace sonde {

// A program, which is looked for on PATH, and its arguments. No shell sees them.
using Command = std::vector<std::string>;

// Statuses are a shell's: the exit status, or 128 plus the signal.
int run_command(const Command& command);

// For a job that is worth outliving: signals that would end this process go to the command instead.
int supervise_command(const Command& command);

// Hands the command's standard output to `take` as it comes.
int stream_command(const Command& command, const std::function<void(std::string_view)>& take);

struct CommandOutput {
  int status = 0;
  std::string text;
};

enum class Capture { output, output_and_errors };

CommandOutput capture_command(const Command& command, Capture capture = Capture::output);

// Becomes the command, or throws.
[[noreturn]] void exec_command(const Command& command);

}  // namespace sonde
