#include "hpcrun-like/site/restart.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <cstdint>
#include <cstdlib>

#include "common/environment.hpp"
#include "common/error.hpp"
#include "common/schema/site.hpp"
#include "common/silence.hpp"
#include "common/text.hpp"
#include "hpcrun-like/base/contract.hpp"
#include "hpcrun-like/base/exec_stamp.hpp"
#include "hpcrun-like/launcher/launch.hpp"
#include "hpcrun-like/launcher/sources.hpp"
#include "hpcrun-like/site/contract.hpp"
#include "hpcrun-like/site/folders.hpp"
#include "hpcrun-like/site/request.hpp"

namespace sonde::site {
namespace {

using launcher::Job;

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> copy_of_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

std::uint64_t real_time_ns() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string name_of_process(pid_t process) {
  char host[256] = {};
  gethostname(host, sizeof host - 1);
  return split(host, '.').front() + "-" + std::to_string(process);
}

// The same on all ranks. The last choice is that only on one node.
std::string folder_name(const Job& job) {
  constexpr std::size_t longest = 128;
  std::string name = !job.batch_id.empty() ? job.batch_id : variable(job_name_variable);
  if (name.empty() && job.name != "none") name = job.name;  // which is torchrun's default
  if (name.empty()) name = name_of_process(getppid());
  name.resize(std::min(name.size(), longest));
  const auto is_odd = [](unsigned char letter) {
    return std::isalnum(letter) == 0 && letter != '-' && letter != '.';
  };
  std::ranges::replace_if(name, is_odd, '_');
  if (name.front() == '.') name.front() = '_';
  return name;
}

// A batch script has Slurm's rank 0, and no count of ranks.
bool runs_alone(const Job& job) {
  const auto place = find_job_place(&variable_in_place, [](const JobPlace& /*any*/) { return true; });
  return !place || job.rank_count == 1 || (job.rank_count == 0 && place->launcher->rank == "SLURM_PROCID");
}

// The runtime makes the folders of a lone process, and only if that turns out to be no small tool.
launcher::Destination destination_in(const std::string& users_folder, launcher::Options& options, Job& job) {
  options.output = users_folder + "/" + folder_name(job);
  const bool is_alone = runs_alone(job);
  const Fault fault = claim_folder(options.output.c_str(), is_alone ? IfMissing::leave : IfMissing::create);
  if (fault != Fault::none && fault != Fault::missing) throw Error("cannot use " + options.output);
  job.name += schema::automatic_run_mark;
  if (!is_alone) return launcher::claim_destination(options, job);
  return {options.output, options.output + "/" + launcher::rank_name(job.rank.value_or(0)),
          job.name + "/" + name_of_process(getpid()) + "-" + std::to_string(real_time_ns()),
          launcher::is_local(users_folder)};
}

// Sets the environment, and returns the arguments.
Command prepare_measuring(const std::string& users_folder, const std::string& program,
                          const Command& arguments) {
  const Silence silence;  // standard error is the job's, and the programs that resolve counters write there
  launcher::Options options = launcher::parse_options(Request::from_text(variable(request_variable)).options);
  options.command = arguments;
  options.command.front() = program.find('/') != std::string::npos ? program : "./" + program;
  Job job = launcher::find_job();
  job.may_spawn = false;  // spawned ranks pass the gate too, so none goes unmeasured
  launcher::Plan plan = launcher::plan_run(options, job);
  plan.set(launcher::Setting::automatic, "1");
  const launcher::Destination destination = destination_in(users_folder, options, job);
  Command command = launcher::prepare_process(options, job, destination, plan);
  command.front() = arguments.front();
  return command;
}

void forget_other_job() {
  for (const char* name : {decided_variable, runtime::settings_variable, runtime::exec_stamp_variable})
    unsetenv(name);
  launcher::remove_preloads_of_sonde();
}

}  // namespace

bool is_errand(const std::string& word) {
  return word == errands::measure || word == errands::name_job || word == errands::forget;
}

void restart_program(std::span<const std::string> words) {
  if (words.size() < 4) throw Error(words.front() + " is for the library that `sonde auto` preloads");
  const std::string &errand = words[0], &users_folder = words[1], &program = words[2];
  const Command arguments(words.begin() + 3, words.end());
  if (errand == errands::forget) {
    forget_other_job();
  } else if (errand == errands::name_job) {
    setenv(job_name_variable,
           (local_time(real_time_ns(), "%Y%m%d-%H%M%S-") + name_of_process(getpid())).c_str(), 1);
  } else {
    setenv(decided_variable, std::string(batch_id(&variable_in_place)).c_str(), 1);
  }
  const std::vector<std::string> unmeasured = copy_of_environment();
  try {
    if (errand == errands::measure)
      execv(program.c_str(), pointers_to(prepare_measuring(users_folder, program, arguments)).data());
  } catch (...) {  // NOLINT(bugprone-empty-catch): nobody has asked for this, so nobody is told
  }
  execve(program.c_str(), pointers_to(arguments).data(), pointers_to(unmeasured).data());
  throw system_error("cannot run " + program, errno);
}

}  // namespace sonde::site
