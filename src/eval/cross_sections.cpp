#include "lockstep/eval/cross_sections.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kRecentBars = 20;
/// A market that pauses opens further from its close than this share of a bar's whole move.
constexpr double kLeastGapShare = 0.1;

Timeline timeline_of(const Venue& venue) {
  std::vector<SharedArray<std::int64_t>> times;
  for (const SymbolRows& part : venue.parts) times.push_back(venue.times(part, part.rows));
  return Timeline(times);
}

}  // namespace

CrossSections::CrossSections(const Venue& venue) : venue_(venue), timeline_(timeline_of(venue)) {
  for (const SymbolRows& part : venue.parts)
    std::ranges::copy(venue.data.eligible(part.rows), std::back_inserter(eligible_));
}

std::vector<Bar> CrossSections::recent_bars(Row row) const {
  const std::int64_t first = venue_.data.symbols()[venue_.parts[row.part].symbol].rows.begin;
  return venue_.data.bars({std::max(index_of(row) - kRecentBars, first), index_of(row) + 1});
}

double CrossSections::volatility(Row row) const {
  const std::vector<Bar> bars = recent_bars(row);
  const auto count = static_cast<double>(bars.size() - 1);
  const auto change = [&](std::size_t i) { return bars[i].close / bars[i - 1].close - 1; };
  double mean = 0;
  double squares = 0;
  for (std::size_t i = 1; i < bars.size(); ++i) mean += change(i) / count;
  for (std::size_t i = 1; i < bars.size(); ++i) squares += (change(i) - mean) * (change(i) - mean);
  return count < 2 ? 0 : std::sqrt(squares / (count - 1));
}

bool CrossSections::opens_too_early(Row row, std::int64_t time) const {
  if (venue_.data.times({index_of(row), index_of(row) + 1})[0] >= time) return false;
  if (venue_.data.prices() == Prices::kCloses) return true;
  const std::vector<Bar> bars = recent_bars(row);
  double gaps = 0;
  double moves = 0;
  for (std::size_t i = 1; i < bars.size(); ++i) {
    gaps += std::abs(bars[i].open / bars[i - 1].close - 1);
    moves += std::abs(bars[i].close / bars[i - 1].close - 1);
  }
  return gaps <= kLeastGapShare * moves;
}

}  // namespace lockstep
