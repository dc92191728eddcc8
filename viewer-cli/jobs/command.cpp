#include "viewer-cli/jobs/command.hpp"

#include <fmt/format.h>
#include <pwd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <ctime>

#include "common/error.hpp"
#include "common/options.hpp"
#include "common/parallel.hpp"
#include "common/text.hpp"
#include "viewer-cli/jobs/listing.hpp"
#include "viewer-cli/report/renderers.hpp"

namespace sonde::viewer {
namespace {

struct JobsOptions {
  JobQuery query{.threads = allowed_cores()};
  std::string order = "start";
  std::string format;
  std::string output = "-";
  std::size_t limit = all_rows;
  std::size_t width = 0;
  bool force = false;

  std::string chosen_format() const {
    const std::string file = lower_case(output);
    return !format.empty()           ? format
           : file.ends_with(".csv")  ? "csv"
           : file.ends_with(".json") ? "json"
                                     : "text";
  }
};

uid_t parse_user(const std::string& text) {
  if (const passwd* account = getpwnam(text.c_str())) return account->pw_uid;
  if (const auto number = parse_unsigned(text); number && *number < UINT32_MAX) return *number;
  throw Error("there is no user '" + text + "'");
}

std::int64_t parse_since(const std::string& text) {
  constexpr std::pair<char, double> units[] = {{'m', 60}, {'h', 3600}, {'d', 24 * 3600}};
  const auto in_ns = [](double seconds) {
    return static_cast<std::int64_t>(std::clamp(seconds, 0.0, 9e9) * 1e9);
  };
  for (const auto& [letter, seconds] : units) {
    const auto number = text.ends_with(letter) ? parse_number(text.substr(0, text.size() - 1)) : std::nullopt;
    if (number) return in_ns(static_cast<double>(std::time(nullptr)) - *number * seconds);
  }
  std::tm date{.tm_isdst = -1};
  const char* rest = strptime(text.c_str(), "%F", &date);
  if (rest == nullptr || *rest != 0)
    throw Error("--since takes an age such as 30m, 12h or 7d, or a date as YYYY-MM-DD, not '" + text + "'");
  return in_ns(static_cast<double>(std::mktime(&date)));
}

Option::Take positive_in(std::size_t& target, const char* name) {
  return [&target, name](Option::Value word) {
    target = parse_unsigned(word).value_or(0);
    if (target == 0) throw Error(fmt::format("{} takes a whole number above 0, not '{}'", name, word));
  };
}

Syntax jobs_syntax(JobsOptions& options) {
  using Word = Option::Value;
  JobQuery& query = options.query;
  return {
      .usage = "sonde jobs DIRECTORY [OPTIONS]",
      .purpose =
          "Lists the jobs that `sonde auto` has measured into DIRECTORY, with their size, efficiency and top "
          "finding. Users see their own jobs, and root sees all.",
      .examples =
          "sonde jobs /scratch/sonde\n"
          "sonde jobs /scratch/sonde --since 7d --sort saving --limit 10\n"
          "sonde jobs /scratch/sonde -o jobs.csv",
      .options = {
          {"--user", "NAME", "only this user's jobs", [&](Word name) { query.user = parse_user(name); }},
          {"--since", "WHEN", "only those that started within 30m, 12h or 7d, or since YYYY-MM-DD",
           [&](Word when) { query.since_ns = parse_since(when); }},
          {"--sort", job_orders,
           "first the newest, the largest, the least efficient, or most to save (start)",
           store_in(options.order)},
          {"--limit", "N", "at most N jobs", positive_in(options.limit, "--limit")},
          {"-f --format", "text|csv|json", "by default, what the output's name implies",
           store_in(options.format)},
          {"--width", "N", "lay the text out for N columns", positive_in(options.width, "--width"),
           [&](Word) { return options.chosen_format() == "text" ? "" : "it applies only to text"; }},
          {"-o --output", "PATH", "write to this file, not to standard output (-)", store_in(options.output)},
          {"--force", "", "replace the file if it exists", set_to(options.force),
           [&](Word) { return options.output == "-" ? "no -o names a file" : ""; }},
          {"-j --jobs", "N", "threads (default: all the cores allowed)",
           [&](Word count) { query.threads = parse_thread_count(count); }},
          {"--converter", "PROGRAM", "", store_in(query.converter)}}};
}

std::unique_ptr<Report> open_jobs_report(const JobsOptions& options, Output& output) {
  if (options.chosen_format() == "json") return json_report(output);
  if (options.chosen_format() == "csv") return csv_report(output, "jobs");
  Terminal terminal = detect_terminal();
  if (options.output != "-") terminal = {.ascii = terminal.ascii};
  if (options.width > 0) terminal.width = static_cast<int>(std::clamp<std::size_t>(options.width, 40, 1000));
  terminal.wraps = terminal.wraps || options.width > 0;
  if (!terminal.wraps) terminal.width = 1000;  // a file has room for every column
  return text_report(Page(output, terminal));
}

}  // namespace

int list_jobs(const std::vector<std::string>& arguments) {
  JobsOptions options;
  const Syntax syntax = jobs_syntax(options);
  const CommandLine line = read_command_line(syntax, arguments);
  if (line.is_question) return std::fputs(line.answer.c_str(), stdout) < 0 ? 1 : 0;
  if (line.operands.size() != 1) throw Error("usage: " + syntax.usage + "; --help says more");
  check_effects(line);
  if (!options.force && replaces_a_file(options.output))
    throw Error(options.output + " exists; --force replaces it");
  options.query.directory = line.operands.front();

  SiteJobs site = read_site(options.query);
  sort_jobs(site.jobs, options.order);
  if (options.chosen_format() == "csv") std::ranges::for_each(site.warnings, warn);
  clean_up_on_signals();
  Output output(options.output);
  const std::unique_ptr<Report> report = open_jobs_report(options, output);
  report_jobs(site, options.limit, *report);
  report->finish();
  output.finish();
  return 0;
}

}  // namespace sonde::viewer
