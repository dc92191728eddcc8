#include "viewer-cli/commands/options.hpp"

#include <fmt/format.h>

#include <boost/program_options.hpp>
#include <sstream>

#include "common/error.hpp"
#include "common/text.hpp"
#include "viewer-cli/export/exports.hpp"
#include "viewer-cli/views/views.hpp"

namespace sonde::viewer {
namespace {

namespace po = boost::program_options;
using Words = std::vector<std::string>;

// Collects options, each with the function that takes its value.
class OptionList {
 public:
  using Take = std::function<void(const std::string&)>;

  void value(const char* name, const char* placeholder, const char* help, const Take& take) {
    described.add_options()(name,
                            po::value<Words>()->value_name(placeholder)->notifier([take](const Words& words) {
                              std::ranges::for_each(words, take);
                            }),
                            help);
  }
  void text(const char* name, const char* placeholder, const char* help, std::string& target) {
    value(name, placeholder, help, [&target](const std::string& word) { target = word; });
  }
  template <class Number>
  void count(const char* name, const char* help, std::optional<Number>& target) {
    value(name, "N", help, [name, &target](const std::string& word) {
      const std::uint64_t number = parse_unsigned(word).value_or(0);
      if (number == 0) throw Error(fmt::format("--{} takes a whole number above 0, not '{}'", name, word));
      target = static_cast<Number>(std::min<std::uint64_t>(number, INT32_MAX));
    });
  }
  void time(const char* name, const char* help, std::optional<double>& target) {
    value(name, "SECONDS", help, [name, &target](const std::string& word) {
      target = parse_number(word.ends_with('s') ? word.substr(0, word.size() - 1) : word);
      if (!target) throw Error(fmt::format("--{} takes seconds, such as 1.5, not '{}'", name, word));
    });
  }
  void flag(const char* name, const char* help, bool& target) {
    described.add_options()(name, po::bool_switch(&target), help);
  }

  po::options_description described{"Options", 100, 60};
};

void add_settings(OptionList& list, Settings& settings, bool compares) {
  list.value("metric,m", "NAME",
             compares ? "the metric to compare" : "a metric to show, or `all`; may be repeated",
             [&](auto& word) { settings.metrics.push_back(word); });
  list.value("ranks", "LIST", "only these ranks, such as 0-3,7",
             [&](auto& word) { settings.ranks = NumberSet(word); });
  list.value("threads", "LIST", "only these threads; the main thread is 0",
             [&](auto& word) { settings.threads = NumberSet(word); });
  list.value("processes", "LIST", "only these processes, by their id in --view processes",
             [&](auto& word) { settings.processes = NumberSet(word); });
  list.value("zoom", "REGEX", "only what runs inside the matching functions",
             [&](auto& word) { settings.zoom.emplace(word); });
  list.value("hide", "REGEX", "charge matching frames to their callers",
             [&](auto& word) { settings.hidden.emplace_back(word); });
  list.value("fold", "REGEX", "charge to matching frames all that they call",
             [&](auto& word) { settings.folded.emplace_back(word); });
}

void add_report(OptionList& list, Options& options, bool compares) {
  ViewOptions& shown = options.shown;
  list.text("format,f", "FORMAT", "text (the default), csv or json", options.format);
  list.text("table", "NAME", "which of the view's tables a CSV holds", options.table);
  list.text("sort", "KEY", "inclusive, exclusive, name, or a column's name", shown.sort);
  list.text("by", "LEVEL",
            compares ? "flat: module, file, function, loop or line"
                     : "flat: module, file, function, loop or line; ranks: rank, thread or node",
            shown.by);
  list.value("search", "REGEX", "only the matching functions, with the paths to them",
             [&](auto& word) { shown.search.emplace(word); });
  list.flag("hot-path", "only the hot path", shown.hot_path);
  list.flag("frames-only", "top-down: only functions", shown.frames_only);
  list.flag("full-names", "do not shorten C++ names", shown.full_names);
  list.count("depth",
             compares ? "at most N levels" : "at most N levels; timeline: the depth of the functions shown",
             shown.depth);
  list.count("limit", "at most N rows below each row", shown.limit);
  list.value("min-share", "PERCENT", "leave out smaller rows (in text, 0.5% by default)",
             [&](auto& word) { shown.min_share = parse_percent(word, "--min-share"); });
  list.flag("all", "leave nothing out of the text", shown.all);
  list.count("width", "lay the text out for N columns", options.width);
}

OptionList list_options(unsigned groups, Options& options) {
  OptionList list;
  const bool compares = (groups & diff_options) != 0;
  if ((groups & export_options) != 0) {
    list.text("format,f", "FORMAT", "one of the formats above; by default, what the output's name implies",
              options.format);
  } else {
    list.text("view,v", "VIEW", "one of the views above", options.view);
    list.value("derive", "'NAME = FORMULA'",
               compares ? "add a column, such as 'speedup = before / after'"
                        : "add a column, such as 'IPC = instructions / cycles'",
               [&](auto& word) { options.settings.formulas.push_back(word); });
    list.text("color", "WHEN", "auto, always or never", options.colour);
    list.flag("ascii", "draw with ASCII only", options.ascii);
  }
  add_settings(list, options.settings, compares);
  if ((groups & report_options) != 0) add_report(list, options, compares);
  if (compares) {
    list.value("fail-above", "PERCENT", "exit with status 2 if AFTER is slower by more than this",
               [&](auto& word) { options.fail_above = parse_percent(word, "--fail-above"); });
    list.value("noise", "PERCENT", "by how much equal runs may differ (5% by default)",
               [&](auto& word) { options.noise = parse_percent(word, "--noise"); });
    list.text("scaling", "KIND", "strong or weak: show each context's scaling loss", options.scaling);
    list.flag("interactive,i", "open the comparison in the viewer", options.interactive);
  } else if ((groups & report_options) != 0) {
    list.time("from", "timeline: where to start", options.shown.from);
    list.time("to", "timeline: where to stop", options.shown.to);
  }
  if ((groups & screen_options) == 0) {
    list.text("output,o", "PATH", "write to this file, not to standard output (-)", options.output);
    list.flag("force", "replace the file if it exists", options.force);
  }
  list.described.add_options()("help,h", "print this help");
  return list;
}

void print_help(const Syntax& syntax, const OptionList& list) {
  fmt::print("Usage: sonde {} {} [options]\n\n{}\n\n", syntax.name, syntax.operands, syntax.purpose);
  if ((syntax.groups & export_options) != 0) {
    fmt::print("Formats:\n");
    for (const Exporter& exporter : all_exporters()) fmt::print("  {:15}{}\n", exporter.name, exporter.help);
  } else {
    fmt::print("Views:\n");
    for (const View& view : all_views()) {
      if ((syntax.groups & diff_options) == 0 || view.compares)
        fmt::print("  {:12}{}\n", view.name, view.help);
    }
  }
  std::ostringstream options;
  options << list.described;
  fmt::print("\n{}\nExamples:\n{}", options.str(), syntax.examples);
}

std::string unknown_option_text(const OptionList& list, const std::string& option) {
  Words names;
  for (const auto& known : list.described.options()) names.push_back("--" + known->long_name());
  const auto guess = nearest(option.substr(0, option.find('=')), names);
  return "unknown option '" + option + "'" +
         (guess ? "; did you mean " + *guess + "?" : "; --help lists them");
}

}  // namespace

std::optional<Options> parse_options(const Syntax& syntax, const Words& arguments) {
  Options options;
  const OptionList list = list_options(syntax.groups, options);
  po::options_description all;
  all.add(list.described)
      .add_options()("converter", po::value(&options.converter))("path", po::value(&options.paths));
  try {
    // An abbreviation that works today would break when an option is added.
    const int style = po::command_line_style::default_style & ~po::command_line_style::allow_guessing;
    po::variables_map given;
    store(po::command_line_parser(arguments)
              .options(all)
              .positional(po::positional_options_description().add("path", -1))
              .style(style)
              .run(),
          given);
    if (given.count("help") != 0) {
      print_help(syntax, list);
      return std::nullopt;
    }
    notify(given);
  } catch (const po::unknown_option& error) {
    throw Error(unknown_option_text(list, error.get_option_name()));
  }
  if (options.paths.size() != split(syntax.operands, ' ').size()) {
    throw Error(fmt::format("usage: sonde {} {} [options]; --help says more", syntax.name, syntax.operands));
  }
  return options;
}

}  // namespace sonde::viewer
