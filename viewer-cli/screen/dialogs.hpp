#pragma once

#include <functional>
#include <memory>
#include <string>

#include "viewer-cli/screen/pane.hpp"

namespace sonde::viewer {

// Covers the pane and takes all keys until it is closed.
class Dialog {
 public:
  virtual ~Dialog() = default;

  virtual Lines draw(Size size) = 0;
  // False once it is done.
  virtual bool handle(const Event& event) = 0;
  virtual std::span<const KeyHelp> keys() const = 0;
};

std::unique_ptr<Dialog> help_dialog(std::string_view tab, std::span<const KeyHelp> own,
                                    std::span<const KeyHelp> general);
// The full name, place, costs and call stack.
std::unique_ptr<Dialog> details_dialog(const Focus& focus);
std::unique_ptr<Dialog> metrics_dialog(Session& session);

// A question on the bottom line.
class Prompt {
 public:
  // `accept` gets the answer, or `usual` for an empty one. If it throws Error, the answer can be corrected.
  Prompt(std::string question, std::string usual, std::function<void(const std::string&)> accept)
      : question_(std::move(question)), usual_(std::move(usual)), accept_(std::move(accept)) {}

  Line draw(int width) const;
  bool handle(const Event& event);

 private:
  std::string question_;
  std::string usual_;
  std::function<void(const std::string&)> accept_;
  std::u32string text_;
  std::size_t cursor_ = 0;
};

}  // namespace sonde::viewer
