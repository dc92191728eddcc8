#pragma once

#include <memory>

#include "viewer-cli/screen/pane.hpp"
#include "viewer-cli/views/views.hpp"

namespace sonde::viewer {

// Any view's text, to scroll through and follow links in.
std::unique_ptr<Pane> page_pane(Session& session, const View& view);

std::unique_ptr<Pane> outline_pane(Session& session, Shape shape);
std::unique_ptr<Pane> assembly_pane(Session& session);
std::unique_ptr<Pane> flame_pane(Session& session);
std::unique_ptr<Pane> timeline_pane(Session& session);

// These two are tabs, and also panels beside a tree.
enum class Placement { tab, panel };
std::unique_ptr<Pane> source_pane(Session& session, Placement placement);
std::unique_ptr<Pane> ranks_pane(Session& session, Placement placement);

}  // namespace sonde::viewer
