#include "lockstep/eval/forecast.hpp"

#include <numeric>

#include "lockstep/device/threads.hpp"
#include "lockstep/eval/measures.hpp"
#include "lockstep/market/labels.hpp"

namespace lockstep {
namespace {

/// The sums of these many times are one task, so their order does not depend on the threads.
constexpr std::int64_t kTimesInATask = 64;

double correlation(std::span<const double> x, std::span<const double> y) {
  // About the first values, so that constant ones give exactly 0.
  const auto count = static_cast<double>(x.size());
  std::array<double, 2> means{};
  for (std::size_t i = 0; i < x.size(); ++i)
    means = {means[0] + (x[i] - x[0]), means[1] + (y[i] - y[0])};
  std::array<double, 3> sums{};
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double dx = x[i] - x[0] - means[0] / count;
    const double dy = y[i] - y[0] - means[1] / count;
    sums = {sums[0] + dx * dy, sums[1] + dx * dx, sums[2] + dy * dy};
  }
  const double scale = std::sqrt(sums[1]) * std::sqrt(sums[2]);
  return scale > 0 ? sums[0] / scale : NAN;
}

/// The rows of one time that have a signal.
class Section {
 public:
  Section(const ForwardReturns& returns, std::span<const double> signals, std::int64_t time_index)
      : returns_(returns) {
    for (const Timeline::Entry entry : returns.sections().timeline().at(time_index)) {
      if (std::isnan(signals[entry.row]) || !returns.decides(time_index, entry)) continue;
      rows_.push_back(entry);
      signals_.push_back(signals[entry.row]);
    }
    ranks_ = average_ranks(signals_);
  }

  /// Keeps the rows that have an outcome over `horizon` bars, and returns their rank IC.
  double pair_at(int horizon) {
    paired_.clear();
    outcomes_.clear();
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      const double outcome = returns_.outcome(rows_[i], horizon);
      if (std::isnan(outcome)) continue;
      paired_.push_back(signals_[i]);
      outcomes_.push_back(outcome);
    }
    paired_ranks_ = paired_.size() == rows_.size() ? ranks_ : average_ranks(paired_);
    return correlation(paired_ranks_, average_ranks(outcomes_));
  }

  [[nodiscard]] double ic() const { return correlation(paired_, outcomes_); }

  /// Adds each outcome to its signal's quantile. Symbols that tie share the quantiles that they
  /// span.
  void add_quantiles(std::span<RunningMean> all) const {
    if (paired_.size() < all.size()) return;
    std::array<RunningMean, Information::kQuantiles> own;
    // By twice their mean rank, less 2: the sum of their first and last places.
    std::vector<RunningMean> ties(2 * paired_.size());
    for (std::size_t i = 0; i < paired_.size(); ++i)
      ties[std::llround(2 * paired_ranks_[i]) - 2].add(outcomes_[i]);
    for (std::size_t place = 0; const RunningMean& tied : ties) {
      for (auto left = std::llround(tied.count); left > 0; --left, ++place)
        own.at((2 * place + 1) * own.size() / (2 * paired_.size())).add(tied.mean());
    }
    for (std::size_t i = 0; i < own.size(); ++i) all[i].add(own.at(i).mean());
  }

 private:
  const ForwardReturns& returns_;
  std::vector<Timeline::Entry> rows_;
  std::vector<double> signals_;
  std::vector<double> ranks_;
  std::vector<double> paired_;
  std::vector<double> paired_ranks_;
  std::vector<double> outcomes_;
};

void add_time(Information& sums, const ForwardReturns& returns, std::span<const double> signals,
              std::int64_t time_index, bool in_detail) {
  const Timeline& timeline = returns.sections().timeline();
  if (timeline.at(time_index).size() < 2) return;
  Section section(returns, signals, time_index);
  const double rank_ic = section.pair_at(returns.horizon());
  sums.rank_ic.add(rank_ic);
  sums.ic.add(section.ic());
  if (!in_detail) return;
  if (!std::isnan(rank_ic)) {
    section.add_quantiles(sums.by_quantile);
    sums.rank_ics.push_back({static_cast<double>(timeline.times()[time_index]), rank_ic});
  }
  for (std::size_t i = 0; const int horizon : Information::kHorizons)
    sums.by_horizon.at(i++).add(horizon == returns.horizon() ? rank_ic : section.pair_at(horizon));
}

}  // namespace

ForwardReturns::ForwardReturns(const CrossSections& sections, int horizon, int threads)
    : sections_(sections), horizon_(horizon), returns_(sections.market_data().parts.size()) {
  const MarketData& market_data = sections.market_data();
  parallel_items(threads, std::ssize(returns_), [&](std::int64_t i) {
    returns_[i] = {market_data.data, market_data.parts[i], market_data.settings,
                   std::max(horizon, Information::kHorizons.back())};
  });
}

bool ForwardReturns::decides(std::int64_t time_index, Timeline::Entry entry) const {
  const MarketData& market_data = sections_.market_data();
  return sections_.is_eligible(entry) &&
         (market_data.clock() == Clock::kShared
              ? time_index + 1 < sections_.timeline().size()
              : entry.row + 1 < market_data.starts[entry.symbol_index + 1]);
}

void RunningMean::add(double value) {
  if (!std::isnan(value)) add(RunningMean{1, value, value * value});
}

void RunningMean::add(const RunningMean& more) {
  *this = {count + more.count, sum + more.sum, squares + more.squares};
}

double RunningMean::mean_over_deviation() const {
  return count > 1 ? sharpe_of_sums(count, sum, squares) : 0;
}

void Information::add(const Information& later) {
  ic.add(later.ic);
  rank_ic.add(later.rank_ic);
  for (std::size_t i = 0; i < by_horizon.size(); ++i) by_horizon.at(i).add(later.by_horizon.at(i));
  for (std::size_t i = 0; i < by_quantile.size(); ++i)
    by_quantile.at(i).add(later.by_quantile.at(i));
  std::ranges::copy(later.rank_ics, std::back_inserter(rank_ics));
}

Information measure_information(const ForwardReturns& returns, std::span<const double> signals,
                                bool in_detail, int threads) {
  const std::int64_t times = returns.sections().timeline().size();
  std::vector<Information> parts(divide_up(times, kTimesInATask));
  parallel_items(threads, std::ssize(parts), [&](std::int64_t task) {
    const std::int64_t first = task * kTimesInATask;
    for (std::int64_t time_index = first; time_index < std::min(first + kTimesInATask, times);
         ++time_index)
      add_time(parts[task], returns, signals, time_index, in_detail);
  });
  Information all;
  for (const Information& part : parts) all.add(part);
  return all;
}

}  // namespace lockstep
