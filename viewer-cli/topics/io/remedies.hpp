#pragma once

// What to change, in the words of the language or the library that made the calls.

#include <string_view>

#include "viewer-cli/topics/io/model.hpp"

namespace sonde::viewer {

inline constexpr std::string_view remedy_for_many_ranks =
    "Let one rank use the file and pass the data on, or use one MPI_File_read_all or MPI_File_write_all.";

std::string_view remedy_for_calls(const Analysis& analysis, const IoRequests& requests,
                                  std::string_view files);
std::string_view remedy_for_text(const Analysis& analysis, Node call, IoOperation operation);

}  // namespace sonde::viewer
