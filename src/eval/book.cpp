#include "lockstep/eval/book.hpp"

#include <algorithm>
#include <map>
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/eval/explanation.hpp"
#include "lockstep/portfolio/symbol_terms.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kDriversShown = 3;

std::vector<Driver> largest_terms(int symbol, std::span<const double> terms) {
  std::vector<Driver> all;
  for (int i = 0; i < std::ssize(terms); ++i) {
    if (terms[i] != 0) all.push_back({symbol, i, terms[i]});
  }
  std::ranges::stable_sort(all, std::greater(),
                           [](const Driver& term) { return std::abs(term.contribution); });
  all.resize(std::min(all.size(), kDriversShown));
  return all;
}

/// A bar's row in the data set, and in the window.
struct DecidingBar {
  std::int64_t in_data = 0;
  std::int64_t in_window = 0;
};

/// The bar at which a weight was set, if its symbol had one then.
std::optional<DecidingBar> bar_of(const Portfolio::Target& weight, const MarketData& market_data) {
  const auto part = std::ranges::find(market_data.parts, weight.symbol, &SymbolRows::symbol);
  if (part == market_data.parts.end()) return std::nullopt;
  const SharedArray<std::int64_t> times = market_data.times(*part, part->rows);
  const std::int64_t bar = std::ranges::lower_bound(times, weight.time) - times.begin();
  if (bar == std::ssize(times) || times[bar] != weight.time) return std::nullopt;
  return DecidingBar{part->rows.begin + bar,
                     market_data.starts[part - market_data.parts.begin()] + bar};
}

std::vector<BookSummary::Group> sum_groups(const PortfolioRecord& record,
                                           const SymbolTerms& terms) {
  if (terms.groups() < 2) return {};
  std::map<std::string, BookSummary::Group> by_name;
  const auto count = static_cast<double>(record.rebalances.count);
  for (const auto& [symbol, sums] : record.weight_sums) {
    BookSummary::Group& group = by_name[terms.group_name(symbol)];
    group = {terms.group_name(symbol), group.mean_long + sums[0] / count,
             group.mean_short + sums[1] / count};
  }
  for (const Portfolio::Target& target : record.newest_weights)
    by_name[terms.group_name(target.symbol)].newest += target.weight;
  std::vector<BookSummary::Group> groups;
  for (auto& [name, group] : by_name) groups.push_back(std::move(group));
  return groups;
}

}  // namespace

std::vector<Driver> explain_weights(std::vector<Portfolio::Target> weights, const FoldTest& test,
                                    int threads) {
  if (test.models.empty()) return {};
  std::ranges::stable_sort(weights, std::greater(), &Portfolio::Target::weight);
  std::vector<std::vector<Driver>> by_weight(weights.size());
  parallel_items(threads, std::ssize(weights), [&](std::size_t i) {
    const Portfolio::Target& own = weights[i];
    if ((own.weight > 0 ? i : weights.size() - 1 - i) >= BookSummary::kExplainedOnASide) return;
    if (const std::optional<DecidingBar> bar = bar_of(own, test.market_data))
      by_weight[i] = largest_terms(
          own.symbol, explain_signal(test.market_data.data, own.symbol, bar->in_data, test.models));
  });
  std::vector<Driver> all;
  for (const std::vector<Driver>& own : by_weight) all.insert(all.end(), own.begin(), own.end());
  return all;
}

// Where the last fold has no rebalance, the holdings keep the signals of an earlier one, and have
// no drivers.
void BookSummary::update(const PortfolioRecord& record, std::span<const Driver> drivers,
                         const FoldTest& test, int threads) {
  const Dataset& data = test.market_data.data;
  const SymbolTerms terms(data, test.market_data.settings);
  groups = sum_groups(record, terms);
  const std::int64_t newest = record.rebalances.latest_time;
  if (record.rebalances.count == 0 || std::exchange(time, format_time(newest)) == time) return;
  std::vector<Portfolio::Target> weights = record.newest_weights;
  std::ranges::stable_sort(weights, std::greater(), &Portfolio::Target::weight);
  const SharedArray<double> signals = mean_signals(test.members);
  holdings.assign(weights.size(), {});
  parallel_items(threads, std::ssize(weights), [&](std::size_t i) {
    const int symbol = weights[i].symbol;
    Holding& holding =
        holdings[i] = {data.symbols()[symbol].name, terms.group_name(symbol), weights[i].weight};
    if (const std::optional<DecidingBar> bar = bar_of(weights[i], test.market_data))
      holding.signal = signals[bar->in_window];
    for (const Driver& driver : drivers) {
      if (driver.symbol == symbol)
        holding.drivers.emplace_back(data.feature_name(driver.feature), driver.contribution);
    }
  });
}

}  // namespace lockstep
