#include "viewer-cli/report/illustrated.hpp"

namespace sonde::viewer {

constexpr std::uint32_t widest_rank_matrix = 32;

RankMatrix::RankMatrix(std::uint32_t ranks, Unit unit, std::string_view relation)
    : ranks(std::max(ranks, 1U)),
      block((this->ranks - 1) / widest_rank_matrix + 1),
      side((this->ranks - 1) / block + 1),
      unit(unit),
      relation(relation),
      cells(std::size_t{side} * side) {}

void RankMatrix::add(std::uint32_t from, std::uint32_t to, double amount) {
  if (from < ranks && to < ranks) cells[from / block * side + to / block] += amount;
}

}  // namespace sonde::viewer
