#include "prof-db/merge/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "common/parallel.hpp"
#include "common/progress.hpp"
#include "common/schema/site.hpp"
#include "common/text.hpp"
#include "prof-db/merge/launches.hpp"
#include "prof-db/merge/runs.hpp"
#include "prof-db/merge/unmeasured_children.hpp"
#include "prof-db/support/looking.hpp"

namespace sonde::prof {

namespace fs = std::filesystem;

namespace {

template <class Item>
void keep_own_share(std::vector<Item>& items, const Team& team) {
  const auto boundary = [&](std::size_t member) {
    return (items.size() * member + team.size() - 1) / team.size();
  };
  const std::size_t begin = boundary(team.member());
  items.resize(boundary(team.member() + 1));
  items.erase(items.begin(), items.begin() + begin);
}

std::vector<Candidate> survey_all(const Job& job) {
  std::vector<PlannedFile> files;
  job.team.on_leader([&] {
    for (std::uint32_t input = 0; input < job.inputs.size(); ++input) {
      for (const fs::path& path : job.inputs[input]->files()) files.push_back({input, path});
    }
  });
  job.team.broadcast(files);
  keep_own_share(files, job.team);

  std::vector<Candidate> candidates(files.size());
  job.team.together([&] {
    Progress progress("finding profiles", files.size(), job.log.shows_progress());
    parallel_for(files.size(), threads_for_looking(files.size(), job.settings.threads),
                 [&](std::size_t index, unsigned) {
                   Candidate& candidate = candidates[index];
                   candidate.file = std::move(files[index]);
                   try {
                     const Input& input = *job.inputs[candidate.file.input];
                     candidate.survey = job.settings.typical_ranks > 0
                                            ? input.survey_with_totals(candidate.file.path, candidate.totals)
                                            : input.survey(candidate.file.path);
                   } catch (const Error& error) {
                     candidate.failure = error.what();
                   }
                   progress.advance();
                 });
  });
  job.team.gather(candidates);
  return candidates;
}

void drop_failures(std::vector<Candidate>& candidates, const Job& job) {
  const auto failed = [](const Candidate& candidate) { return !candidate.failure.empty(); };
  if (candidates.empty()) throw Error(job.inputs.front()->path().string() + " holds no measurements");
  if (std::all_of(candidates.begin(), candidates.end(), failed)) {
    throw Error(
        candidates.front().failure +
        (candidates.size() > 1 ? fmt::format(" (none of the {} files can be used)", candidates.size()) : ""));
  }
  for (const Candidate& candidate : candidates) {
    if (failed(candidate)) job.log.warn(candidate.failure);
  }
  std::erase_if(candidates, failed);
}

// A copy may have been made while the job ran, or be cut short.
std::pair<std::uint64_t, std::uintmax_t> completeness(const Candidate& candidate) {
  std::error_code ignored;
  return {candidate.survey.end_ns, fs::file_size(candidate.file.path, ignored)};
}

// A copy of a folder or of a file must not count twice.
void drop_copies(std::vector<Candidate>& candidates, const Job& job) {
  std::unordered_map<std::uint64_t, Candidate*> originals;
  std::size_t copies = 0;
  std::string example;
  for (Candidate& candidate : candidates) {
    if (candidate.survey.identity == 0) continue;
    const auto [known, is_new] = originals.try_emplace(candidate.survey.identity, &candidate);
    if (is_new) continue;
    if (completeness(candidate) > completeness(*known->second)) std::swap(candidate, *known->second);
    if (copies++ == 0) example = candidate.file.path + " repeats " + known->second->file.path;
    candidate.file.path.clear();
  }
  std::erase_if(candidates, [](const Candidate& candidate) { return candidate.file.path.empty(); });
  if (copies > 0)
    job.log.inform(example + ", and is left out" +
                   (copies > 1 ? fmt::format(", like {} more", copies - 1) : ""));
}

// Before any file is left out: a child that is not chosen has still been measured.
void note_unmeasured_children(std::vector<Candidate>& candidates) {
  std::vector<const Survey*> surveys;
  surveys.reserve(candidates.size());
  for (const Candidate& candidate : candidates) surveys.push_back(&candidate.survey);
  const std::vector<std::uint64_t> unmeasured = find_unmeasured_children(surveys);
  for (std::size_t index = 0; index < candidates.size(); ++index)
    candidates[index].file.unmeasured_children_ns = unmeasured[index];
}

void keep_chosen_programs(std::vector<Candidate>& candidates, const std::vector<std::string>& programs) {
  if (programs.empty()) return;
  const auto name_of = [](const Candidate& candidate) {
    return fs::path(candidate.survey.program).filename().string();
  };
  const std::string example = name_of(candidates.front());
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return std::find(programs.begin(), programs.end(), name_of(candidate)) == programs.end();
  });
  if (candidates.empty())
    throw Error("--only-exe " + programs.front() + " matches no measured program; one that was measured is " +
                example);
}

// Of the runs that `sonde auto` has measured, the one whose ranks took most time. Empty if there is none.
std::string largest_automatic_run(const std::vector<Candidate>& candidates, std::size_t input) {
  std::map<std::string, std::uint64_t> times;
  for (const auto& [file, survey, failure, totals] : candidates) {
    if (file.input == input && survey.run.find(schema::automatic_run_mark) != std::string::npos)
      times[survey.run] += std::max(survey.end_ns, survey.start_ns) - survey.start_ns;
  }
  const auto largest = std::ranges::max_element(times, {}, [](const auto& run) { return run.second; });
  return largest != times.end() ? largest->first : "";
}

void choose_runs(std::vector<Candidate>& candidates, const Job& job, Plan& plan) {
  using Starts = std::map<std::string, std::uint64_t>;
  std::vector<Starts> starts(job.inputs.size());
  for (const auto& [file, survey, failure, totals] : candidates) {
    std::uint64_t& start = starts[file.input].try_emplace(survey.run, survey.start_ns).first->second;
    start = std::min(start, survey.start_ns);
  }
  // One run may be spread over several inputs, such as each node's own disk.
  Starts found, merged;
  std::vector<std::string> chosen(starts.size());
  for (std::size_t input = 0; input < starts.size(); ++input) {
    if (starts[input].empty()) continue;
    const std::string largest = largest_automatic_run(candidates, input);
    const auto last = !largest.empty()
                          ? starts[input].find(largest)
                          : std::ranges::max_element(starts[input], {}, &Starts::value_type::second);
    chosen[input] = last->first;
    found.insert(starts[input].begin(), starts[input].end());
    merged.insert(*last);
    if (starts[input].size() > 1 && !job.settings.all_runs) {
      job.log.inform(fmt::format(
          "{} holds {} runs; using the {}, which started at {} (`sonde prof --all-runs` merges them)",
          job.inputs[input]->path().string(), starts[input].size(), largest.empty() ? "newest" : "largest",
          local_time(last->second, "%F %T")));
    }
  }
  plan.runs_found = found.size();
  plan.runs_merged = job.settings.all_runs ? found.size() : merged.size();
  if (job.settings.all_runs) return;
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return candidate.survey.run != chosen[candidate.file.input];
  });
}

void keep_sampled_ranks(std::vector<Candidate*>& candidates, const RankSample& sample) {
  std::erase_if(candidates, [&](const Candidate* candidate) {
    // It may stand for no rank, and its warning is due all the same.
    if (candidate->totals.is_damaged && !candidate->totals.has_profiles) return false;
    return !std::ranges::binary_search(sample.ranks, candidate->survey.rank, {},
                                       &schema::sample::RankRow::rank);
  });
}

}  // namespace

Plan make_plan(const Job& job) {
  std::vector<Candidate> candidates = survey_all(job);
  Plan plan;
  job.team.on_leader([&] {
    drop_failures(candidates, job);
    drop_copies(candidates, job);
    note_unmeasured_children(candidates);
    keep_chosen_programs(candidates, job.settings.only_programs);
    identify_runs(candidates);
    choose_runs(candidates, job, plan);
    place_launches(candidates);
    for (const auto& input : job.inputs) plan.caveat += input->caveat();
    if (!plan.caveat.empty()) job.log.inform(plan.caveat);
    std::vector<Candidate*> order;
    order.reserve(candidates.size());
    for (Candidate& candidate : candidates) order.push_back(&candidate);
    std::stable_sort(order.begin(), order.end(), [](const Candidate* a, const Candidate* b) {
      return std::tie(a->survey.rank, a->survey.order) < std::tie(b->survey.rank, b->survey.order);
    });
    if (job.settings.typical_ranks > 0) plan.sample = sample_ranks(order, job.settings.typical_ranks);
    if (plan.sample) keep_sampled_ranks(order, *plan.sample);
    plan.files.reserve(order.size());
    for (Candidate* candidate : order) plan.files.push_back(std::move(candidate->file));
  });
  job.team.broadcast(plan.files);
  keep_own_share(plan.files, job.team);
  return plan;
}

}  // namespace sonde::prof
