#pragma once

// Code with no sample is not in a profile, so the third loop of one run need not be the third of another. Two
// lists are therefore aligned as two texts are: in order, with gaps, and for the greatest merit in all.

#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace sonde::viewer {

// Of pairing two positions. Those with none are never paired.
using Merit = std::function<double(std::size_t before, std::size_t after)>;

// Pairs of positions in two lists of these lengths. None if the lists are too long.
std::vector<std::pair<std::size_t, std::size_t>> align(std::size_t before, std::size_t after,
                                                       const Merit& merit);

// The merit of pairing code that has these costs, as shares. It is never nothing.
double common_cost(double before, double after);

}  // namespace sonde::viewer
