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

Metrics largest_terms(std::span<const double> terms, const Dataset& data) {
  Metrics all;
  for (int i = 0; i < std::ssize(terms); ++i) {
    if (terms[i] != 0) all.emplace_back(data.feature_name(i), terms[i]);
  }
  std::ranges::stable_sort(all, std::greater(),
                           [](const auto& term) { return std::abs(term.second); });
  all.resize(std::min(all.size(), kDriversShown));
  return all;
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

// Explaining takes time, so it waits for the last fold. Where that has no rebalance, the holdings
// keep the signals of an earlier one, and have no drivers.
void BookSummary::update(const PortfolioRecord& record, const FoldTest& test, int threads) {
  const MarketData& market_data = test.market_data;
  const SymbolTerms terms(market_data.data, market_data.settings);
  groups = sum_groups(record, terms);
  const std::int64_t newest = record.rebalances.latest_time;
  if (record.rebalances.count == 0 || std::exchange(time, format_time(newest)) == time) return;
  std::vector<Portfolio::Target> weights = record.newest_weights;
  std::ranges::stable_sort(weights, std::greater(), &Portfolio::Target::weight);
  const SharedArray<double> signals = mean_signals(test.members);
  const bool explains =
      !test.models.empty() && market_data.window.period.end >= test.whole.period.end;
  holdings.assign(weights.size(), {});
  parallel_items(threads, std::ssize(weights), [&](std::size_t i) {
    const int symbol = weights[i].symbol;
    Holding& holding = holdings[i] = {market_data.data.symbols()[symbol].name,
                                      terms.group_name(symbol), weights[i].weight};
    const auto part = std::ranges::find(market_data.parts, symbol, &SymbolRows::symbol);
    if (part == market_data.parts.end()) return;
    const SharedArray<std::int64_t> times = market_data.times(*part, part->rows);
    const std::int64_t bar = std::ranges::lower_bound(times, newest) - times.begin();
    if (bar == std::ssize(times) || times[bar] != newest) return;
    holding.signal = signals[market_data.starts[part - market_data.parts.begin()] + bar];
    if (explains && (holding.weight > 0 ? i : weights.size() - 1 - i) < kExplainedOnASide)
      holding.drivers = largest_terms(
          explain_signal(market_data.data, symbol, part->rows.begin + bar, test.models),
          market_data.data);
  });
}

}  // namespace lockstep
