#include "viewer-cli/commands/commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "common/error.hpp"
#include "viewer-cli/commands/diff.hpp"
#include "viewer-cli/commands/input.hpp"
#include "viewer-cli/commands/options.hpp"
#include "viewer-cli/export/exports.hpp"
#include "viewer-cli/screen/screen.hpp"
#include "viewer-cli/text/choice.hpp"
#include "viewer-cli/views/views.hpp"

namespace sonde::viewer {
namespace {

namespace fs = std::filesystem;

enum class Format { text, csv, json };

Format format_of(const Options& options) {
  constexpr std::array<Named<Format>, 3> formats{
      {{"text", Format::text}, {"csv", Format::csv}, {"json", Format::json}}};
  if (!options.format.empty()) return choose(formats, options.format, "format").value;
  if (!options.table.empty() || options.output.ends_with(".csv")) return Format::csv;
  return options.output.ends_with(".json") ? Format::json : Format::text;
}

Terminal terminal_for(const Options& options) {
  constexpr std::array<Named<int>, 3> colours{{{"auto", -1}, {"always", 256}, {"never", 0}}};
  Terminal terminal = detect_terminal();
  if (options.output != "-") terminal = {.ascii = terminal.ascii};
  if (const int forced = choose(colours, options.colour, "choice of colour").value; forced >= 0)
    terminal.colours = forced;
  if (options.width) terminal.width = std::clamp(*options.width, 40, 1000);
  terminal.wraps = terminal.wraps || options.width;
  terminal.ascii = terminal.ascii || options.ascii;
  return terminal;
}

const View& view_of(const Options& options) {
  return choose(all_views(), options.view.empty() ? "summary" : options.view, "view");
}

// Where to write for `path`. Throws Error if that would replace a file without --force.
std::string free_path(const std::string& path, const Options& options) {
  std::error_code error;
  if (path == "-" || !fs::is_regular_file(path, error)) return path;
  // When the shell has redirected it, /dev/stdout is a link to an empty file, which has to be written in
  // place.
  const bool is_link = fs::is_symlink(path, error);
  if (is_link && fs::is_empty(path, error)) return path;
  if (!options.force) throw Error(path + " exists; --force replaces it");
  return is_link ? fs::canonical(path).string() : path;
}

std::string free_output(const Options& options) { return free_path(options.output, options); }

Analysis open_analysis(const Options& options) {
  return Analysis(Input(options.paths[0], options.converter).open(), options.settings);
}

void report_on(const View& view, const Analysis& analysis, const Options& options, Output& output) {
  const Format format = format_of(options);
  if (format == Format::text) {
    Page page(output, terminal_for(options));
    print_view(view, analysis, options.shown, page);
  } else {
    const std::string table = options.table.empty() ? std::string(view.main_table) : options.table;
    write_view(view, analysis, options.shown,
               *(format == Format::json ? json_writer(output) : csv_writer(output, table)));
  }
  output.finish();
}

int report(const Options& options) {
  const View& view = view_of(options);
  Output output(free_output(options));
  report_on(view, open_analysis(options), options, output);
  return 0;
}

const Exporter& exporter_of(const Options& options) {
  if (!options.format.empty()) return choose(all_exporters(), options.format, "format");
  std::vector<std::string> names;
  for (const Exporter& exporter : all_exporters()) {
    if (options.output.ends_with(exporter.extension)) return exporter;
    names.emplace_back(exporter.name);
  }
  throw Error("choose a --format: " + joined(names, ", "));
}

int export_directory(const Exporter& exporter, const Options& options) {
  if (options.output == "-")
    throw Error(std::string(exporter.name) + " writes several files; name a directory with -o");
  const fs::path directory = options.output;
  const auto add = [&](const std::string& name, std::string_view content) {
    std::error_code error;
    fs::create_directories(directory, error);
    if (error) throw system_error("cannot make the directory " + options.output, error.value());
    Output output(free_path(directory / name, options));
    output.write(content);
    output.finish();
  };
  exporter.write_directory(open_analysis(options), add);
  return 0;
}

int export_profile(const Options& options) {
  const Exporter& exporter = exporter_of(options);
  if (exporter.write_directory != nullptr) return export_directory(exporter, options);
  if (exporter.is_binary && options.output == "-" && isatty(STDOUT_FILENO) != 0) {
    throw Error(std::string(exporter.name) + " is a binary format; name a file with -o");
  }
  Output output(free_output(options));
  exporter.write(open_analysis(options), output);
  output.finish();
  return 0;
}

// Ends the process itself, since threads may still be working for the screen.
[[noreturn]] void leave_screen(int status) {
  std::fflush(nullptr);
  std::_Exit(status);
}

int view(const Options& options) {
  if (!has_screen()) return report(options);
  const View& first = view_of(options);
  const Terminal terminal = terminal_for(options);
  const auto input = std::make_shared<Input>(options.paths[0], options.converter);
  const auto analysis = std::make_shared<Analysis>(input->open(), options.settings);
  run_screen(analysis, first, terminal,
             input->is_converted() ? [input] { return input->reopen(); } : Refresh());
  leave_screen(0);
}

int diff(const Options& options) {
  const View& view = view_of(options);
  if (!view.compares)
    throw Error("the view '" + options.view +
                "' shows one run; `sonde diff --help` lists those that compare");
  const std::shared_ptr<const Analysis> comparison = open_comparison(options);
  if (options.interactive && has_screen()) {
    run_screen(comparison, view, terminal_for(options), {});
    leave_screen(judge(*comparison, options));
  }
  Output output(free_output(options));
  report_on(view, *comparison, options, output);
  return judge(*comparison, options);
}

struct Subcommand : Syntax {
  int (*run)(const Options&);
};

constexpr std::array subcommands{
    Subcommand{{"report", "DATABASE", report_options,
                "Prints a view of a database, or of measurements, which may be those of a running job.",
                "  sonde report db\n"
                "  sonde report db --view bottom-up --ranks 0-3\n"
                "  sonde report db --view flat --by function --format csv -o functions.csv\n"},
               report},
    Subcommand{
        {"view", "DATABASE", screen_options,
         "Explores a database on the full screen, where ? lists the keys. It follows the measurements of a\n"
         "running job. With no terminal it prints the report.",
         "  sonde view db\n"
         "  sonde view db --view timeline --ranks 0-15\n"},
        view},
    Subcommand{{"diff", "BEFORE AFTER", report_options | diff_options,
                "Shows what changed between two runs. The program may have been edited and rebuilt.",
                "  sonde diff old new\n"
                "  sonde diff old new --fail-above 3%\n"
                "  sonde diff 8-ranks 64-ranks --scaling strong --view top-down\n"},
               diff},
    Subcommand{{"export", "DATABASE", export_options, "Writes a database in another tool's format.",
                "  sonde export db -o flame.svg\n"
                "  sonde export db --format folded --ranks 0\n"},
               export_profile},
};

}  // namespace

int dispatch(const std::vector<std::string>& arguments) {
  const Subcommand& command = choose(subcommands, arguments.empty() ? "" : arguments.front(), "command");
  const std::optional<Options> options = parse_options(command, {arguments.begin() + 1, arguments.end()});
  try {
    return options ? command.run(*options) : 0;
  } catch (const AlreadyReported&) {
    return 1;
  }
}

}  // namespace sonde::viewer
