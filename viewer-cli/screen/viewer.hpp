#pragma once

// The full screen: tabs at the top, a pane, and two lines of status and hints. Events go in and lines come
// out.

#include <memory>
#include <optional>
#include <vector>

#include "viewer-cli/screen/deferred.hpp"
#include "viewer-cli/screen/dialogs.hpp"
#include "viewer-cli/screen/pane.hpp"
#include "viewer-cli/views/views.hpp"

namespace sonde::viewer {

class Viewer {
 public:
  Viewer(SharedAnalysis analysis, const Terminal& terminal, std::span<const View> views, const View& first);

  Lines draw(Size size);
  // False once the user has quit.
  bool handle(const Event& event);
  bool is_busy() const;
  // Lets the slowest tabs start on their work before they are asked for.
  void prepare();

  const Experiment& experiment() const { return session_.analysis->experiment(); }
  // Shows a newer state of a running job, keeping the user's place.
  void update(std::shared_ptr<const Experiment> experiment);
  void set_remark(std::string remark) { remark_ = std::move(remark); }

 private:
  struct Tab {
    const View* view;
    std::unique_ptr<Pane> pane;
    std::weak_ptr<const Analysis> loaded;
    int start = 0, end = 0;  // in the top line, as last drawn
  };

  // Panes are made, and catch up with the analysis, only when they are needed. Either may throw Error.
  Pane& pane_of(std::size_t tab);
  std::vector<std::size_t> offered_tabs() const;
  void open_tab(std::size_t tab);
  void step_tab(int step);
  Focus focus();
  void reveal(const Focus& focus, std::string_view view);

  bool handle_key(const Event& event);
  void carry_out_requests();
  void apply(Settings settings);
  void change_to(Settings settings);
  void finish_change(std::chrono::milliseconds patience);
  void undo();
  void find(Direction direction);
  void ask_for_setting(int pressed);

  Line draw_tabs(int width);
  Line draw_status(int width) const;
  Line draw_hints(int width) const;

  Session session_;
  std::vector<Tab> tabs_;
  std::size_t current_ = 0;
  std::size_t selecting_ = 0;  // the last tab that did not follow another
  bool has_followed_ = false;
  Deferred<SharedAnalysis> change_;
  std::vector<Settings> history_;
  std::unique_ptr<Dialog> dialog_;
  std::optional<Prompt> prompt_;
  bool message_is_error_ = false;
  std::string remark_;
};

}  // namespace sonde::viewer
