#include "lockstep/portfolio/rebalancer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <numeric>

#include "lockstep/core/error.hpp"
#include "lockstep/core/ratio.hpp"

namespace lockstep {
namespace {

/// So that 0.29 of 100 is 29, as it is on paper.
constexpr double kCountRounding = 1e-9;

/// Calls `use` for each item, the best for that side first, until it returns false.
template <class Item, class Use>
void from_best(std::span<Item> ranked, int side, Use use) {
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    if (!use(ranked[side > 0 ? i : ranked.size() - 1 - i])) return;
  }
}

}  // namespace

void check_portfolio(const MarketSettings& market, const Dataset& data) {
  const PortfolioSettings& portfolio = market.portfolio;
  if (portfolio.kind().clock != Clock::kShared) return;
  if (!data.has_time())
    throw InputError(fmt::format("{}: --portfolio {} sets symbols side by side, which needs /time",
                                 data.name(), portfolio.name));
  if (portfolio.kind().signals != SignalUse::kRank) return;
  if (portfolio.top >= 1 && portfolio.top != std::floor(portfolio.top)) {
    throw InputError(
        fmt::format("--top must be a whole number of symbols, or a share of them under 1, not {}",
                    portfolio.top));
  }
  const std::size_t symbols = data.symbols().size() - (market.benchmark.empty() ? 0 : 1);
  if (portfolio.top > static_cast<double>(symbols)) {
    throw InputError(fmt::format("--top {} is more than the {} symbols that {} has to trade",
                                 portfolio.top, symbols, data.name()));
  }
  if (portfolio.kind().is_neutral && symbols < 2)
    throw InputError(fmt::format(
        "--portfolio long-short needs two symbols, and {} has one to trade", data.name()));
}

Rebalancer::Rebalancer(const CrossSections& sections, SharedArray<double> signals,
                       const MarketSettings& market)
    : sections_(sections), signals_(std::move(signals)), settings_(market.portfolio) {
  const MarketData& market_data = sections.market_data();
  std::multimap<std::string, std::size_t> by_name;
  // Symbols that the file leaves out are one group.
  std::map<std::string, std::int32_t> groups{{"", 0}};
  for (const SymbolRows& part : market_data.parts) {
    const std::string& name = market_data.data.symbols()[part.symbol].name;
    by_name.emplace(name, symbols_.size());
    symbols_.push_back({.can_short = flat_move(name, market).can_short});
    if (settings_.groups.empty()) continue;
    const SymbolTables::Groups& listed = market.tables->groups.at(settings_.groups);
    const std::string group = listed.contains(name) ? listed.at(name) : "";
    symbols_.back().group = groups.emplace(group, groups.size()).first->second;
    groups_ = groups.size();
  }
  for (std::int32_t order = 0; const auto& [name, index] : by_name)
    symbols_[index].name_order = order++;
}

bool Rebalancer::has_signals(std::int64_t time_index) const {
  return std::ranges::any_of(sections_.timeline().at(time_index), [&](Timeline::Entry entry) {
    return !std::isnan(signals_[entry.row]);
  });
}

std::vector<Rebalancer::Candidate> Rebalancer::candidates(std::int64_t time_index) const {
  std::vector<Candidate> all;
  all.reserve(sections_.timeline().at(time_index).size());
  for (const Timeline::Entry entry : sections_.timeline().at(time_index)) {
    if (sections_.is_eligible(entry) && !std::isnan(signals_[entry.row]))
      all.push_back({signals_[entry.row], entry, symbols_[entry.symbol_index].name_order});
  }
  return all;
}

// A mean is taken about the group's first signal, so that equal signals come to exactly 0.
void Rebalancer::subtract_group_means(std::span<Candidate> all) const {
  struct Sums {
    double first = 0;
    double sum = 0;
    double count = 0;
  };
  std::vector<Sums> sums(groups_);
  for (Candidate& one : all) {
    Sums& own = sums[symbols_[one.entry.symbol_index].group];
    if (own.count++ == 0) own.first = one.signal;
    own.sum += one.signal -= own.first;
  }
  for (Candidate& one : all) {
    const Sums& own = sums[symbols_[one.entry.symbol_index].group];
    one.signal -= own.sum / own.count;
  }
}

void Rebalancer::choose(std::span<Candidate> ranked, std::span<const double> exposures) const {
  const std::int64_t eligible = std::ssize(ranked);
  const std::vector<int> sides = !settings_.kind().is_neutral ? std::vector{1} : std::vector{1, -1};
  const double asked =
      settings_.top < 1 ? settings_.top * static_cast<double>(eligible) : settings_.top;
  const std::int64_t wanted =
      std::min(std::max<std::int64_t>(static_cast<std::int64_t>(asked + kCountRounding), 1),
               eligible / std::ssize(sides));
  const auto suits = [&](const Candidate& one, int side) {
    return side > 0 || symbols_[one.entry.symbol_index].can_short;
  };
  for (const int side : settings_.max_replace ? sides : std::vector<int>()) {
    // Those that are held stay, but for the worst of the ones that are no longer among the best.
    std::vector<Candidate*> held;
    std::int64_t passed = 0;
    std::int64_t outsiders = 0;
    from_best(ranked, side, [&](Candidate& one) {
      if (!suits(one, side)) return true;
      const bool is_outside = passed++ >= wanted;
      if (side * exposures[one.entry.symbol_index] <= 0) return true;
      held.push_back(&one);
      outsiders += is_outside ? 1 : 0;
      return std::ssize(held) < wanted;
    });
    held.resize(held.size() - std::min<std::int64_t>(outsiders, settings_.max_replace.value_or(0)));
    for (Candidate* one : held) one->side = side;
  }
  for (const int side : sides) {
    std::int64_t vacant = wanted - std::ranges::count(ranked, side, &Candidate::side);
    from_best(ranked, side, [&](Candidate& one) {
      if (vacant > 0 && one.side == 0 && suits(one, side))
        std::tie(one.side, vacant) = std::pair(side, vacant - 1);
      return vacant > 0;
    });
  }
}

void Rebalancer::weigh_side(std::span<const Candidate> ranked, int side,
                            std::vector<Weight>& weights) const {
  const std::size_t first = weights.size();
  const std::int64_t count = std::ranges::count(ranked, side, &Candidate::side);
  const bool by_rank = settings_.weighting == "rank";
  const bool by_volatility = settings_.weighting == "inverse-volatility";
  double sum = 0;
  double known = 0;
  from_best(ranked, side, [&](const Candidate& one) {
    if (one.side != side) return true;
    double share = by_rank ? static_cast<double>(count + first - weights.size()) : 1;
    if (by_volatility) share = ratio(1.0, sections_.volatility(one.entry));
    weights.push_back({one.entry.symbol_index, share});
    sum += share;
    known += share > 0 ? 1 : 0;
    return weights.size() < first + count;
  });
  // A symbol with no volatility to go by gets the mean of the others' shares.
  const double usual = known > 0 ? sum / known : 1;
  const double total = sum + usual * (static_cast<double>(count) - known);
  const double whole = !settings_.kind().is_neutral ? 1 : 0.5 * side;
  for (Weight& one : std::span(weights).subspan(first))
    one.weight = whole * (one.weight > 0 ? one.weight : usual) / total;
}

std::optional<std::vector<Weight>> Rebalancer::weights(std::int64_t time_index,
                                                       std::span<const double> exposures) const {
  std::vector<Candidate> all = candidates(time_index);
  std::vector<Weight> weights;
  if (settings_.kind().signals == SignalUse::kWeight) {
    for (const Candidate& one : all) {
      if (one.signal > 0 || (one.signal < 0 && symbols_[one.entry.symbol_index].can_short))
        weights.push_back({one.entry.symbol_index, one.signal});
    }
  } else {
    if (groups_ > 0) subtract_group_means(all);
    boost::sort::pdqsort_branchless(
        all.begin(), all.end(), [](const Candidate& a, const Candidate& b) {
          return a.signal != b.signal ? a.signal > b.signal : a.name_order < b.name_order;
        });
    if (all.size() > 1 && all.front().signal == all.back().signal) return std::nullopt;
    choose(all, exposures);
    for (const int side : {1, -1}) weigh_side(all, side, weights);
    std::ranges::sort(weights, {}, &Weight::symbol_index);
  }
  const double most = settings_.max_weight.value_or(HUGE_VAL);
  for (Weight& one : weights) one.weight = std::clamp(one.weight, -most, most);
  return weights;
}

}  // namespace lockstep
