#include "lockstep/portfolio/rebalancer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <numeric>

#include "lockstep/core/error.hpp"
#include "lockstep/core/ratio.hpp"

namespace lockstep {

void check_portfolio(const MarketSettings& market, const Dataset& data) {
  const PortfolioSettings& portfolio = market.portfolio;
  if (portfolio.kind().clock != Clock::kShared) return;
  if (!data.has_time())
    throw InputError(fmt::format("{}: --portfolio {} sets symbols side by side, which needs /time",
                                 data.name(), portfolio.name));
  if (portfolio.kind().signals != SignalUse::kRank) return;
  const std::size_t symbols = data.symbols().size() - (market.benchmark.empty() ? 0 : 1);
  if (portfolio.top.value > static_cast<double>(symbols) && !portfolio.top.is_share) {
    throw InputError(fmt::format("--top {} is more than the {} symbols that {} has to trade",
                                 portfolio.top.text(), symbols, data.name()));
  }
  if (portfolio.kind().is_neutral && symbols < 2)
    throw InputError(fmt::format(
        "--portfolio long-short needs two symbols, and {} has one to trade", data.name()));
}

Rebalancer::Rebalancer(const CrossSections& sections, SharedArray<double> signals,
                       const MarketSettings& market)
    : sections_(sections), signals_(std::move(signals)), settings_(market.portfolio) {
  const MarketData& market_data = sections.market_data();

  // Symbols that the file leaves out are one group.
  std::map<std::string, std::int32_t> groups{{"", 0}};
  for (const SymbolRows& part : market_data.parts) {
    const std::string& name = market_data.data.symbols()[part.symbol].name;

    symbols_.push_back({.can_short = flat_move(name, market).can_short});
    if (settings_.groups.empty()) continue;
    const SymbolTables::Groups& listed = market.tables->groups.at(settings_.groups);
    const std::string group = listed.contains(name) ? listed.at(name) : "";
    symbols_.back().group = groups.emplace(group, groups.size()).first->second;
    groups_ = groups.size();
  }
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
      all.push_back({signals_[entry.row], entry});
  }
  return all;
}

// A mean is taken about the group's first signal, so that equal signals come to exactly 0. The
// candidates must be sorted, so that the symbols' order does not reach its rounding.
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

std::vector<double> Rebalancer::divide_side(std::span<const Candidate> ranked,
                                            std::span<const Contender> contenders, int side) const {
  std::vector<double> parts = settings_.weighting == "rank" ? parts_by_rank(contenders, side)
                                                            : std::vector<double>(ranked.size(), 1);
  const bool by_volatility = settings_.weighting == "inverse-volatility";
  double sum = 0;
  double known = 0;
  double all = 0;
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    const double place = contenders[i].places.at(side);
    if (place > 0 && by_volatility) parts[i] = ratio(1.0, sections_.volatility(ranked[i].entry));
    sum += place * parts[i];
    known += parts[i] > 0 ? place : 0;
    all += place;
  }
  // A symbol with no volatility to go by gets the mean of the others' parts.
  const double usual = known > 0 ? sum / known : 1;
  for (std::size_t i = 0; i < ranked.size(); ++i)
    parts[i] = ratio(contenders[i].places.at(side) * (parts[i] > 0 ? parts[i] : usual),
                     sum + usual * (all - known));
  return parts;
}

std::vector<double> Rebalancer::weigh_ranking(std::span<const Candidate> ranked,
                                              std::span<const double> exposures) const {
  // Less than this of a symbol's long weight is what rounding has left of an equal short one.
  constexpr double kRounding = 1e-12;
  std::vector<Contender> contenders;
  contenders.reserve(ranked.size());
  for (const Candidate& one : ranked) {
    const double held = exposures[symbol_of(one)];
    contenders.push_back({one.signal, (held > 0 ? 1 : 0) - (held < 0 ? 1 : 0),
                          symbols_[one.entry.symbol_index].can_short});
  }
  const bool is_neutral = settings_.kind().is_neutral;
  const auto eligible = static_cast<double>(ranked.size());
  assign_places(contenders,
                std::min(std::max(settings_.top.among(eligible), 1.0),
                         is_neutral ? std::floor(eligible / 2) : eligible),
                is_neutral, settings_.max_replace);
  std::vector<double> weights = divide_side(ranked, contenders, 0);
  const std::vector<double> shorts =
      is_neutral ? divide_side(ranked, contenders, 1) : std::vector<double>(ranked.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const double net = weights[i] - shorts[i];
    weights[i] = std::abs(net) > kRounding * weights[i]
                     ? net * settings_.leverage / (is_neutral ? 2 : 1)
                     : 0;
  }
  return weights;
}

std::optional<std::vector<Weight>> Rebalancer::weights(std::int64_t time_index,
                                                       std::span<const double> exposures) const {
  std::vector<Candidate> all = candidates(time_index);
  std::vector<double> sizes;
  if (settings_.kind().signals == SignalUse::kWeight) {
    for (const Candidate& one : all)
      sizes.push_back(one.signal > 0 || symbols_[one.entry.symbol_index].can_short ? one.signal
                                                                                   : 0);
  } else {
    const auto rank = [&] {
      boost::sort::pdqsort_branchless(
          all.begin(), all.end(),
          [](const Candidate& a, const Candidate& b) { return a.signal > b.signal; });
    };
    rank();
    if (groups_ > 0) {
      subtract_group_means(all);
      rank();
    }
    const bool holds_all =
        settings_.top.is_share && settings_.top.value == 1 && !settings_.kind().is_neutral;
    if (all.size() > 1 && all.front().signal == all.back().signal && !holds_all)
      return std::nullopt;
    sizes = weigh_ranking(all, exposures);
  }
  const double most = settings_.max_weight.value_or(HUGE_VAL);
  std::vector<Weight> weights;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (sizes[i] != 0) weights.push_back({symbol_of(all[i]), std::clamp(sizes[i], -most, most)});
  }
  std::ranges::sort(weights, {}, &Weight::symbol);
  return weights;
}

}  // namespace lockstep
