#include "lockstep/portfolio/limits.hpp"

#include <fmt/format.h>
#include <boost/algorithm/string/predicate.hpp>
#include <numeric>
#include "lockstep/core/error.hpp"
#include "lockstep/core/ratio.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/market/tape.hpp"

namespace lockstep {
namespace {

/// Turns values into z-scores. One that is not finite gets the mean.
void standardise_exposures(std::span<double> values) {
  double count = 0;
  double mean = 0;
  for (const double value : values) {
    if (std::isfinite(value)) mean += (value - mean) / ++count;
  }
  for (double& value : values) value = std::isfinite(value) ? value - mean : 0;
  const double scale = std::sqrt(
      ratio(count, std::inner_product(values.begin(), values.end(), values.begin(), 0.0)));
  for (double& value : values) value *= scale;
}

}  // namespace

std::vector<int> neutral_columns(const PortfolioSettings& portfolio, const Dataset& data) {
  std::vector<int> all(data.all_feature_count());
  std::iota(all.begin(), all.end(), 0);
  std::vector<int> columns;
  if (!portfolio.kind().has_limits()) return columns;
  for (const std::string& word : portfolio.optimiser.neutral_features()) {
    std::vector<std::string> names = data.with_features(all).feature_names();
    auto found = std::ranges::find(names, word);
    if (found == names.end())
      found = std::ranges::find_if(
          names, [&](const std::string& name) { return boost::iequals(name, word); });
    if (found == names.end()) {
      names.insert(names.end(), {"beta", "groups"});
      throw InputError(
          fmt::format("--neutral takes beta, groups and features, and {} has no feature {}{}",
                      data.name(), quote(word), did_you_mean(word, names)));
    }
    columns.push_back(static_cast<int>(found - names.begin()));
  }
  return columns;
}

BookLimits::BookLimits(const Dataset& data, const MarketSettings& market, const SymbolTerms& terms)
    : terms_(terms),
      settings_(market.portfolio.optimiser),
      leverage_(market.portfolio.leverage),
      is_long_only_(market.long_only),
      is_beta_neutral_(settings_.is_neutral_to("beta")),
      is_group_neutral_(settings_.is_neutral_to("groups")),
      data_(data.with_features(neutral_columns(market.portfolio, data))) {
  const double most = market.portfolio.max_weight.value_or(HUGE_VAL);
  for (const auto& [name, rows] : data.symbols()) {
    const auto listed = market.tables->bounds.find(name);
    const auto [low, high] =
        listed != market.tables->bounds.end() ? listed->second : std::array{-most, most};
    bounds_.push_back({std::max(low, terms[static_cast<int>(bounds_.size())].can_short ? -most : 0),
                       std::min(high, most)});
  }
}

void BookLimits::add_features(std::span<const SymbolSignal> holders,
                              std::vector<BookProblem::Limit>& limits) const {
  if (data_.feature_count() == 0) return;
  const std::size_t first = limits.size();
  for (const std::string& name : data_.feature_names()) limits.push_back({"--neutral " + name});
  for (const SymbolSignal& one : holders) {
    for (std::size_t i = first;
         const float value : data_.unchecked_features({one.row, one.row + 1}))
      limits[i++].exposures.push_back(value);
  }
  for (BookProblem::Limit& limit : std::span(limits).subspan(first))
    standardise_exposures(limit.exposures);
}

std::vector<BookProblem::Limit> BookLimits::ranges(std::span<const SymbolSignal> holders,
                                                   std::span<const double> comparison,
                                                   const Covariance* risk) const {
  std::vector<BookProblem::Limit> limits;
  if (is_group_neutral_ || settings_.max_group_weight) {
    const double most = is_group_neutral_ ? 0 : settings_.max_group_weight.value_or(0);
    limits.assign(terms_.groups(), {is_group_neutral_ ? "--neutral groups"
                                                      : fmt::format("--max-group-weight {}", most),
                                    std::vector<double>(holders.size()), -most, most});
    for (std::size_t i = 0; i < holders.size(); ++i)
      limits[terms_[holders[i].symbol].group].exposures[i] = 1;
  }
  if (is_beta_neutral_ && risk != nullptr)
    limits.push_back({"--neutral beta", risk->betas(comparison)});
  add_features(holders, limits);
  // A long-only book is measured from the comparison, at the size that the book has.
  for (BookProblem::Limit& limit : std::span(limits).first(is_long_only_ ? limits.size() : 0)) {
    const double usual =
        std::inner_product(comparison.begin(), comparison.end(), limit.exposures.begin(), 0.0);
    for (double& exposure : limit.exposures) exposure -= usual;
  }
  return limits;
}

std::vector<Weight> by_symbol(std::span<const SymbolSignal> holders,
                              std::span<const double> values) {
  // A smaller weight is what rounding has left.
  constexpr double kLeastWeight = 1e-11;
  std::vector<Weight> weights;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::abs(values[i]) > kLeastWeight) weights.push_back({holders[i].symbol, values[i]});
  }
  std::ranges::sort(weights, {}, &Weight::symbol);
  return weights;
}

std::vector<SymbolSignal> BookLimits::halted_holdings(const ReturnForecast& forecast,
                                                      const AccountState& account) const {
  std::vector<SymbolSignal> halted;
  for (int symbol = 0; symbol < std::ssize(account.exposures); ++symbol) {
    if (account.exposures[symbol] == 0 || account.has_bar(symbol) ||
        std::ranges::binary_search(forecast.candidates, symbol, {}, &SymbolSignal::symbol))
      continue;
    const Range rows = data_.symbols()[symbol].rows;
    const SharedArray<std::int64_t> times = data_.aligned_times({symbol, rows});
    const std::int64_t bars =
        std::max<std::int64_t>(std::ranges::upper_bound(times, forecast.time) - times.begin(), 1);
    halted.push_back({0, symbol, static_cast<std::int32_t>(rows.begin + bars - 1)});
  }
  return halted;
}

void BookLimits::add_holdings(BookProblem& problem, std::span<const SymbolSignal> holders,
                              std::size_t eligible, const AccountState& account) const {
  // Holdings that are no longer eligible are sold whatever it costs, and use some of the turnover.
  double dropped = 0;
  for (const double exposure : account.exposures) dropped += std::abs(exposure);
  for (std::size_t i = 0; i < holders.size(); ++i) {
    const SymbolSignal& one = holders[i];
    BookProblem::Asset& asset = problem.assets[i];
    asset.held = account.exposures[one.symbol];
    dropped -= std::abs(asset.held);
    const bool is_halted = i >= eligible || is_empty_bar(data_, one.symbol, one.row);
    asset.low = is_halted ? asset.held : bounds_[one.symbol][0];
    asset.high = is_halted ? asset.held : bounds_[one.symbol][1];
  }
  if (settings_.max_turnover && !account.is_first)
    problem.turnover = *settings_.max_turnover - dropped;
  problem.leverage = leverage_;
}

Rebalance BookLimits::rebalance_of(std::span<const SymbolSignal> holders,
                                   const BookSolution& solution) const {
  bool is_inside = true;
  for (std::size_t i = 0; i < holders.size(); ++i) {
    const auto [low, high] = bounds_[holders[i].symbol];
    is_inside = is_inside && solution.weights[i] >= low && solution.weights[i] <= high;
  }
  return {by_symbol(holders, solution.weights), !solution.meets_limits || !is_inside};
}

}  // namespace lockstep
