// Refuses limits that no weights can meet, before any training.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/portfolio/limits.hpp"
#include "lockstep/portfolio/risk_model.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kTimesTried = 16;

/// The symbols that are eligible at one time.
struct Sample {
  std::int64_t time = 0;
  std::vector<SymbolSignal> holders = {};
};

/// Samples the eligible symbols at times spread over the data, the newest among them.
std::vector<Sample> sample_times(const MarketSettings& market, const Dataset& data) {
  const SharedArray<std::int64_t> times = distinct_times(data);
  std::vector<Sample> samples;
  for (std::int64_t i = 1; i <= kTimesTried; ++i)
    samples.push_back({times[(std::ssize(times) - 1) * i / kTimesTried]});
  for (const SymbolRows& part : data.parts()) {
    if (!market.benchmark.empty() && data.symbol_index().find(market.benchmark) == part.symbol)
      continue;
    const SharedArray<std::int64_t> own = data.aligned_times(part);
    const SharedArray<std::byte> eligible = data.eligible(part.rows);
    for (Sample& sample : samples) {
      const std::size_t bar = std::ranges::lower_bound(own, sample.time) - own.begin();
      if (bar < own.size() && own[bar] == sample.time &&
          (eligible.empty() || eligible[bar] != std::byte{0}))
        sample.holders.push_back(
            {0, part.symbol, static_cast<std::int32_t>(part.rows.begin + bar)});
    }
  }
  std::erase_if(samples, [](const Sample& sample) { return sample.holders.empty(); });
  return samples;
}

/// Whether --target-volatility is a ceiling that a book of this net exposure may be unable to keep
/// under.
bool may_be_too_volatile(const MarketSettings& market) {
  return market.portfolio.target_volatility && !market.long_only &&
         market.portfolio.optimiser.net_exposure(false).value_or(0) != 0;
}

bool can_be_met(const MarketSettings& market, const Dataset& data,
                std::span<const Sample> samples) {
  const SymbolTerms terms(data, market);
  const BookLimits limits(data, market, terms);
  const OptimiserSettings& own = market.portfolio.optimiser;
  return std::ranges::any_of(samples, [&](const Sample& sample) {
    BookProblem problem{.risk = {.own = std::vector<double>(sample.holders.size(), 1)},
                        .net = own.net_exposure(market.long_only),
                        .leverage = market.portfolio.leverage};
    std::vector<int> symbols;
    for (const SymbolSignal& one : sample.holders) {
      const auto [low, high] = limits.bounds(symbols.emplace_back(one.symbol));
      problem.assets.push_back({.low = low, .high = high});
    }
    double year = 0;  // It stays 0 where the risk model has no say.
    if (may_be_too_volatile(market) ||
        (own.is_neutral_to("beta") && !market.long_only && problem.net.value_or(0) != 0)) {
      const RiskModel risk(data, market, {sample.time, sample.time + 1}, 1);
      if (!risk.knows(sample.time)) return &sample == &samples.back();
      problem.risk = risk.covariance(sample.time, symbols);
      year = risk.bars_per_year(sample.time);
    }
    problem.limits = limits.ranges(sample.holders, terms.comparison(sample.time, symbols),
                                   year > 0 ? &problem.risk : nullptr);
    const BookSolution calmest = solve_book(problem);
    return calmest.meets_limits &&
           (year == 0 || std::sqrt(year * problem.risk.variance(calmest.weights)) <=
                             market.portfolio.target_volatility.value_or(HUGE_VAL));
  });
}

/// A limit, by its flag, and the change of the settings that lifts it.
using Lifting = std::pair<std::string, std::function<void(MarketSettings&)>>;

std::vector<Lifting> liftings_of(const MarketSettings& market) {
  const PortfolioSettings& portfolio = market.portfolio;
  const OptimiserSettings& own = portfolio.optimiser;
  const auto in_tables = [](void (*change)(SymbolTables&)) {
    return [change](MarketSettings& lifted) {
      const auto tables = std::make_shared<SymbolTables>(*lifted.tables);
      change(*tables);
      lifted.tables = tables;
    };
  };
  return {
      {"--neutral " + own.neutral,
       [](MarketSettings& s) { s.portfolio.optimiser.neutral.clear(); }},
      {fmt::format("--max-group-weight {}", own.max_group_weight.value_or(0)),
       [](MarketSettings& s) { s.portfolio.optimiser.max_group_weight.reset(); }},
      {fmt::format("--target-volatility {}", portfolio.target_volatility.value_or(0)),
       [](MarketSettings& s) { s.portfolio.target_volatility.reset(); }},
      {"--bounds " + own.bounds, in_tables([](SymbolTables& tables) { tables.bounds.clear(); })},
      {fmt::format("--max-weight {}", portfolio.max_weight.value_or(0)),
       [](MarketSettings& s) { s.portfolio.max_weight.reset(); }},
      {"what --costs calls not shortable",
       in_tables([](SymbolTables& tables) { tables.costs.clear(); })},
      {fmt::format("--leverage {}", portfolio.leverage),
       [](MarketSettings& s) { s.portfolio.leverage = HUGE_VAL; }},
      {fmt::format("--net {}", own.net_exposure(market.long_only).value_or(0)),
       [](MarketSettings& s) { s.portfolio.optimiser.net = "free"; }}};
}

void check_bounds(const MarketSettings& market, const Dataset& data) {
  const SymbolTerms terms(data, market);
  const BookLimits limits(data, market, terms);
  for (int symbol = 0; symbol < std::ssize(data.symbols()); ++symbol) {
    const auto [low, high] = limits.bounds(symbol);
    if (low <= high) continue;
    const char* ban = market.long_only ? "--long-only" : "--costs, which calls it not shortable,";
    throw InputError(fmt::format("--bounds and {} leave {} no weight",
                                 high < 0 && !terms[symbol].can_short ? ban : "--max-weight",
                                 quote(data.symbols()[symbol].name)));
  }
  const OptimiserSettings& own = market.portfolio.optimiser;
  if (terms.groups() == 0 && (own.is_neutral_to("groups") || own.max_group_weight))
    throw InputError(fmt::format("{} needs --groups FILE, since {} has no groups",
                                 own.max_group_weight ? "--max-group-weight" : "--neutral groups",
                                 data.name()));
}

}  // namespace

void check_limits(const MarketSettings& market, const Dataset& data) {
  if (!market.portfolio.kind().has_limits()) return;
  const OptimiserSettings& own = market.portfolio.optimiser;
  const std::optional<double> net = own.net_exposure(market.long_only);
  if (market.long_only && net && *net <= 0)
    throw InputError(fmt::format("--long-only and --net {} contradict each other", *net));
  if (market.long_only && !net && market.portfolio.kind().allocates())
    throw InputError(
        "an allocator with --long-only needs a --net that is not free: its ratio is the same at "
        "any size of book, so it would hold next to nothing");
  if (own.max_tracking_error && net.value_or(0) <= 0)
    throw InputError(
        "--max-tracking-error is against the benchmark, which is invested, so it needs "
        "a --net above 0, as --long-only has by default");
  if (market.long_only && net && market.portfolio.target_volatility &&
      (own.net != "auto" || own.max_tracking_error))
    warn(std::array{std::string(
        "with --long-only, --target-volatility sets how much is invested: --net is only the most, "
        "and the tracking error is against the benchmark at the book's own size")});
  check_bounds(market, data);
  const std::vector<Sample> samples = sample_times(market, data);
  if (samples.empty() || can_be_met(market, data, samples)) return;
  // Each limit that the contradiction does not need is lifted, and the others are named.
  MarketSettings narrowed = market;
  std::vector<std::string> flags;
  for (const auto& [flag, lift] : liftings_of(market)) {
    MarketSettings lifted = narrowed;
    lift(lifted);
    if (can_be_met(lifted, data, samples)) {
      flags.push_back(flag);
    } else {
      narrowed = std::move(lifted);
    }
  }
  if (market.long_only) flags.emplace_back("--long-only");
  throw InputError(fmt::format(
      "these limits contradict each other, for the {} symbols that are eligible in {}: {}",
      std::ranges::max(samples, {}, [](const Sample& sample) { return sample.holders.size(); })
          .holders.size(),
      data.name(), fmt::join(flags, ", ")));
}

}  // namespace lockstep
