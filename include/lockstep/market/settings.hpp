// What a user says of trading. docs/trading.md and docs/portfolios.md have the rules.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>

#include "lockstep/data/dataset.hpp"
#include "lockstep/data/symbol_tables.hpp"
#include "lockstep/data/window.hpp"
#include "lockstep/market/step.hpp"

namespace lockstep {

/// What an account makes of a signal.
enum class SignalUse {
  kExposure,  ///< The signal sets the position of the symbol's own account.
  kRank,      ///< The signal ranks the symbol among those of its time.
  kWeight,    ///< The signal is the symbol's weight in the portfolio.
  /// The signal forecasts the symbol's return, which the optimiser weighs against risk and costs.
  kForecast,
  kAllocation,  ///< The signal is an allocator's score, which its learnt rule turns into a weight.
};

/// One value of --portfolio.
struct PortfolioKind {
  std::string_view name;
  Clock clock = Clock::kShared;
  SignalUse signals = SignalUse::kRank;
  bool is_neutral = false;  ///< The portfolio is as much short as long.

  [[nodiscard]] bool sets_weights() const { return signals != SignalUse::kExposure; }
  [[nodiscard]] bool optimises() const { return signals == SignalUse::kForecast; }
  [[nodiscard]] bool allocates() const { return signals == SignalUse::kAllocation; }
  /// Whether this kind takes --net, --neutral and the other limits on the whole book.
  [[nodiscard]] bool has_limits() const { return optimises() || allocates(); }
  /// Whether this kind's signals are positions as they stand, and not scores on their own scale.
  [[nodiscard]] bool takes_sizes() const {
    return signals == SignalUse::kExposure || signals == SignalUse::kWeight;
  }
};

inline constexpr std::array kPortfolioKinds{
    PortfolioKind{"separate", Clock::kBySymbol, SignalUse::kExposure},
    PortfolioKind{"top"},
    PortfolioKind{.name = "long-short", .is_neutral = true},
    PortfolioKind{"weights", Clock::kShared, SignalUse::kWeight},
    PortfolioKind{"optimise", Clock::kShared, SignalUse::kForecast},
    PortfolioKind{"learnt", Clock::kShared, SignalUse::kAllocation},
};

/// How many symbols a side holds.
struct SideSize {
  double value = 0.1;  ///< A count, or a share of the eligible symbols.
  bool is_share = true;

  /// Parses "50", "0.1" or "10%". None for any other text, and for a size that is out of range.
  static std::optional<SideSize> parse(const std::string& text);
  /// The size as `parse` takes it. Only a share of all the symbols needs a percent sign.
  [[nodiscard]] std::string text() const;
  /// How many symbols the side holds when so many are `eligible`. A share rounds down.
  [[nodiscard]] double among(double eligible) const;
};

/// The optimiser's settings, whose limits an allocator takes too. docs/optimiser.md has their
/// meanings.
struct OptimiserSettings {
  std::string net = "auto";  ///< The net exposure: auto, free or a number.
  std::string neutral = {};
  std::optional<double> max_turnover = {};
  std::optional<double> max_tracking_error = {};
  std::optional<double> max_group_weight = {};
  std::string bounds = {};
  std::optional<double> cost_weight = {};
  std::optional<double> risk_aversion = {};
  std::string signals_are = "scores";

  /// The sum of the weights, unless that is free.
  [[nodiscard]] std::optional<double> net_exposure(bool long_only) const;
  [[nodiscard]] bool takes_returns() const { return signals_are == "returns"; }
  /// Whether --neutral has this word, beta or groups.
  [[nodiscard]] bool is_neutral_to(std::string_view word) const;
  /// The features that --neutral names: its words other than beta and groups.
  [[nodiscard]] std::vector<std::string> neutral_features() const;
};

/// How predictions become positions. All but the name are for the kinds that set weights.
struct PortfolioSettings {
  std::string name = "separate";
  SideSize top = {};
  std::string rebalance = "1";  ///< How often to rebalance: a count of times, week or month.
  std::optional<int> max_replace;
  std::string weighting = "equal";
  std::optional<double> max_weight;
  std::string groups;
  double leverage = 1;
  std::optional<double> target_volatility = {};
  int risk_factors = 20;
  int risk_window = 500;
  std::string benchmark_weights = {};
  OptimiserSettings optimiser = {};

  [[nodiscard]] const PortfolioKind& kind() const {
    return *std::ranges::find(kPortfolioKinds, name, &PortfolioKind::name);
  }
  [[nodiscard]] bool weighs_by_risk() const {
    return weighting == "min-variance" || weighting == "risk-parity";
  }
  /// Whether the portfolio's weights depend on the risk model.
  [[nodiscard]] bool needs_risk() const {
    return kind().has_limits() || target_volatility ||
           (kind().signals == SignalUse::kRank && weighs_by_risk());
  }
  /// Whether the portfolio's weights depend on what such books have earned before.
  [[nodiscard]] bool needs_calibration() const {
    return kind().optimises() ? !optimiser.takes_returns()
                              : target_volatility && !kind().allocates();
  }
  /// Whether validation has any part in how the portfolio trades.
  [[nodiscard]] bool needs_validation() const {
    return !kind().sets_weights() || kind().has_limits() || needs_calibration();
  }
  /// Whether the portfolio holds every eligible symbol, whatever the signals are.
  [[nodiscard]] bool holds_all() const {
    return kind().signals == SignalUse::kRank && !kind().is_neutral && top.is_share &&
           top.value == 1;
  }
};

/// The values of --fill, by FillTime.
inline constexpr std::array kFillNames{"open", "close", "deciding-close"};

/// The rules and transaction costs of trading. Costs are fractions of the traded value.
struct MarketSettings {
  double fee = 2e-4;
  std::optional<double> maker_fee;
  double spread = 2e-4;
  double impact = 0;
  double borrow_rate = 0.02;
  double stop_slippage = 5e-4;
  double min_trade = 0.02;
  bool long_only = false;
  bool barrier_exits = false;
  double barrier = 0.02;
  std::optional<double> barrier_volatility;
  int holding_limit = 100;
  int episode_length = 500;
  std::string costs = {};
  std::optional<double> capital = {};
  double max_participation = 0.1;
  double delisting_loss = 0;
  std::string benchmark = {};
  std::string fill = "auto";  ///< When orders fill: auto, or one of kFillNames.
  std::optional<double> price_limit = {};
  double sell_fee = 0;
  bool no_same_day_sale = false;
  std::string cash_rate = {};  ///< A yearly rate, or a file of them. `tables` has what it says.
  double margin_rate = 0.02;
  bool margined = false;
  PortfolioSettings portfolio = {};

  /// What `costs`, `cash_rate` and the portfolio's files hold, once they are read.
  std::shared_ptr<const SymbolTables> tables = std::make_shared<SymbolTables>();
  /// The bars in a year, which tell a bar's length where the data has no /time.
  std::optional<double> bars_per_year = {};

  [[nodiscard]] double fee_of_maker() const { return maker_fee.value_or(fee); }
  /// The sum of a book's weights, unless that is free.
  [[nodiscard]] std::optional<double> net_exposure() const {
    return portfolio.optimiser.net_exposure(long_only);
  }
  /// Whether a book's risk and return are measured against the benchmark's.
  [[nodiscard]] bool is_relative() const { return long_only && net_exposure(); }
  /// What cash earns between two times.
  [[nodiscard]] double interest(std::int64_t from, std::int64_t to) const;
  /// A price this far from the close before is taken to be at --price-limit, since exchanges round
  /// their limits to a tick. Without that flag it is infinite.
  [[nodiscard]] double move_at_limit() const;
  /// When orders fill in this data set. It refuses opens that the data lacks.
  [[nodiscard]] FillTime fill_in(const Dataset& data) const;
};

template <class Real>
Rules<Real> make_rules(const MarketSettings& market, const Dataset& data) {
  return {.impact = static_cast<Real>(market.impact),
          .stop_slippage = static_cast<Real>(market.stop_slippage),
          .min_trade = static_cast<Real>(market.min_trade),
          .holding_limit = market.holding_limit,
          .barrier_exits = market.barrier_exits,
          .closes_only = data.prices() == Prices::kCloses,
          .fill = market.fill_in(data),
          .no_same_day_sale = market.no_same_day_sale,
          .price_limit = static_cast<Real>(market.move_at_limit())};
}

}  // namespace lockstep
