#include "lockstep/features/leaks.hpp"

#include <fmt/format.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/features/evaluator.hpp"
#include "lockstep/features/foresight.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/features/rescaling.hpp"
#include "lockstep/features/sets.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kMostLeakWarnings = 20;
// A stored feature is held to its recipe in so many places, each of so many rows.
constexpr std::int64_t kSpots = 4;
constexpr std::int64_t kRowsInASpot = 32;
constexpr std::int64_t kRowsOfAFit = 256;

Leak leak_of(const std::string& feature, const Foresight& found) {
  constexpr std::array kForms{"it", "its change", "its ratio to the close",
                              "its ratio to the unadjusted close"};
  const std::string later = found.last == 1 ? "the next bar's return"
                            : found.first > 1
                                ? fmt::format("the return {} bars ahead", found.last)
                                : fmt::format("the return over the next {} bars", found.last);
  return {feature, found.last, found.correlation,
          fmt::format("{} has a correlation of {:.2f} with {}", kForms.at(found.form),
                      found.correlation, later)};
}

/// The columns, among `columns`, whose stored values are not what the program makes.
std::vector<int> find_altered(const Dataset& data, const Program& program,
                              const std::vector<int>& columns, int threads) {
  if (columns.empty()) return {};
  std::vector<int> nodes;
  for (const int column : columns) nodes.push_back(program.features()[column].node);
  const Evaluator evaluator(program, nodes, data, threads);
  const Dataset stored = data.with_features(columns);
  std::vector<int> altered;
  for (std::int64_t spot = 1; spot <= kSpots; ++spot) {
    const std::int64_t end = spot * data.rows() / kSpots;
    for (const SymbolRows& part :
         rows_at(data.parts(), {std::max<std::int64_t>(end - kRowsInASpot, 0), end})) {
      std::vector<float> made(part.rows.size() * columns.size());
      evaluator.fill({&part, 1}, std::span(made), columns.size());
      for (std::size_t i = 0; const float value : stored.unchecked_features(part.rows)) {
        const bool agrees = std::abs(value - made[i]) <= 1e-4F * std::abs(made[i]) + 1e-9F ||
                            (std::isnan(value) && std::isnan(made[i]));
        if (!agrees) altered.push_back(columns[i % columns.size()]);
        ++i;
      }
    }
  }
  return altered;
}

/// Whether `values` are the close scaled by the mean and deviation, or the range, of the whole
/// sample. A model then knows whether today's price is high or low beside later ones.
bool is_whole_sample_scaling(const Eigen::ArrayXd& prices, const Eigen::ArrayXd& values) {
  const Eigen::ArrayXd x = prices.tail(values.size()) - prices.tail(values.size()).mean();
  const Eigen::ArrayXd y = values - values.mean();
  const double slope = (x * y).sum() / x.square().sum();
  if (!((y - slope * x).square().sum() < 1e-6 * y.square().sum()) || std::abs(slope - 1) < 1e-3)
    return false;
  const Eigen::ArrayXd all = values.mean() + slope * (prices - prices.tail(values.size()).mean());
  const double deviation = std::sqrt((all - all.mean()).square().mean());
  const auto is_one = [&](double value) { return std::abs(value - 1) < 1e-3 * deviation; };
  if (std::abs(all.mean()) < 0.02 && std::abs(deviation - 1) < 0.02) return true;
  if (is_one(all.maxCoeff()) && is_one(all.minCoeff() + 1)) return true;
  // The first close is known from the start.
  return !is_one(all[0]) &&
         (is_one(all.maxCoeff()) || is_one(all.mean()) || is_one(all[all.size() - 1]));
}

/// Whether each feature is a whole-sample scaling of the close, judged by the first symbol.
std::vector<bool> find_scalings(const Dataset& data) {
  const Range rows = data.symbols()[0].rows;
  const Range last{std::max(rows.begin, rows.end - kRowsOfAFit), rows.end};
  const SharedArray<float> stored = data.unchecked_features(last);
  const Eigen::Map<const Eigen::ArrayXXf> values(stored.data(), data.feature_count(), last.size());
  const auto closes_of = [&](Range some) {
    Eigen::ArrayXd closes(some.size());
    for (const RowBlock& block : cut_into_blocks(std::array{SymbolRows{0, some}}, 1 << 16))
      std::ranges::transform(data.bars(block.rows), &closes[block.position], &Bar::close);
    return closes;
  };
  const Eigen::ArrayXd latest = closes_of(last);
  const auto follows = [](const Eigen::ArrayXd& a, const Eigen::ArrayXd& b) {
    return (a - a.mean()).matrix().normalized().dot((b - b.mean()).matrix().normalized()) > 0.99;
  };
  Eigen::ArrayXd closes;
  std::vector<bool> found(data.feature_count());
  for (int i = 0; i < data.feature_count() && last.size() > kRowsInASpot; ++i) {
    const Eigen::ArrayXd own = values.row(i).cast<double>();
    if (!follows(own, latest) && !follows(own, latest.log())) continue;
    if (closes.size() == 0) closes = closes_of(rows);
    found[i] = is_whole_sample_scaling(closes, own) || is_whole_sample_scaling(closes.log(), own);
  }
  return found;
}

/// The leaks among `columns`, by column of the file.
std::map<int, Leak> test_columns(const Dataset& data, const std::vector<int>& columns,
                                 int threads) {
  if (columns.empty()) return {};
  const Dataset tested = data.with_features(columns);
  const std::vector<std::optional<Foresight>> found = find_foresight(
      data, tested.feature_count(), [&](Range rows) { return tested.unchecked_features(rows); },
      threads);
  const std::vector<bool> is_scaled = find_scalings(tested);
  std::map<int, Leak> leaks;
  for (int i = 0; i < tested.feature_count(); ++i) {
    if (is_scaled[i])
      leaks[columns[i]] = {tested.feature_name(i), 0, 1,
                           "it is the close, scaled by figures of the whole sample"};
    if (const std::optional<Foresight>& own = found[i])
      leaks[columns[i]] = leak_of(tested.feature_name(i), *own);
  }
  return leaks;
}

std::map<int, Leak> find_leaks(const Dataset& data, int threads) {
  const Program program = compile(usable_recipe(data));
  std::vector<int> tested;
  std::vector<int> vouched;
  std::vector<int> across;
  for (int i = 0; i < data.feature_count(); ++i) {
    const int column = data.column_of(i);
    const Node* node = column < std::ssize(program.features())
                           ? &program.nodes()[program.features()[column].node]
                           : nullptr;
    const bool is_of_bars = node != nullptr && !node->reads_outside;
    (is_of_bars && !node->latest_of_others ? vouched : tested).push_back(column);
    if (is_of_bars && node->latest_of_others) across.push_back(column);
  }
  const std::vector<int> altered = find_altered(data, program, vouched, threads);
  std::ranges::copy_if(vouched, std::back_inserter(tested),
                       [&](int column) { return std::ranges::count(altered, column) > 0; });
  std::map<int, Leak> leaks = test_columns(data, tested, threads);
  // Features across symbols are slow to make again, so that waits until they are in doubt.
  std::erase_if(across, [&](int column) { return !leaks.contains(column); });
  const std::vector<int> altered_across = find_altered(data, program, across, threads);
  for (const int column : across) {
    if (std::ranges::count(altered_across, column) == 0) leaks.erase(column);
  }
  for (const int column : features_with_price_levels(data, threads))
    leaks[column] = {
        .feature = data.with_features({column}).feature_name(0),
        .evidence =
            "it changes with the level of adjusted prices, which holds later splits and dividends"};
  return leaks;
}

}  // namespace

std::vector<std::string> LeakCheck::warnings() const {
  std::vector<std::string> lines;
  std::vector<std::string> others;
  for (const Leak& leak : leaks) {
    if (leak.is_trusted) continue;
    if (lines.size() == kMostLeakWarnings) others.push_back(quote(leak.feature));
    if (lines.size() < kMostLeakWarnings)
      lines.push_back(
          fmt::format("the feature {} seems to see the future: {}; if it is truly known at its "
                      "bar's close, pass --trust-features",
                      quote(leak.feature), leak.evidence));
  }
  if (!others.empty()) lines.push_back("these seem to see the future too: " + first_few(others));
  return lines;
}

LeakCheck check_for_leaks(const Dataset& data, std::span<const std::string> trust, int threads) {
  std::vector<std::string> lists(trust.begin(), trust.end());
  lists.resize(std::max<std::size_t>(lists.size(), 1));
  if (data.recipe()) lists.push_back(data.recipe()->trusted);
  std::vector<bool> is_trusted(data.all_feature_count());
  for (const std::string& list : lists) {
    mark_features(is_trusted, true, &list == lists.data() ? "--trust-features" : nullptr, list,
                  data.all_feature_names());
  }
  LeakCheck check;
  for (int i = 0; i < data.feature_count(); ++i) {
    if (is_trusted[data.column_of(i)]) check.trusted.push_back(data.feature_name(i));
  }
  if (data.prices() == Prices::kNone) return check;
  for (auto& [column, leak] : find_leaks(data, threads)) {
    leak.is_trusted = is_trusted[column];
    check.leaks.push_back(std::move(leak));
  }
  return check;
}

std::vector<Leak> find_leak(const Dataset& data, const std::string& name,
                            std::span<const double> values, int threads) {
  const auto read = [&](Range rows) {
    const std::span own = values.subspan(rows.begin, rows.size());
    return SharedArray<float>(std::vector<float>(own.begin(), own.end()));
  };
  const std::optional<Foresight> found = find_foresight(data, 1, read, threads)[0];
  return found ? std::vector{leak_of(name, *found)} : std::vector<Leak>();
}

}  // namespace lockstep
