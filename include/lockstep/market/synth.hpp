#pragma once

#include <cstdint>
#include <string>

#include <optional>
#include "lockstep/data/market.hpp"

namespace lockstep {

struct SynthSettings {
  std::optional<int> bars;  ///< The number of bars of each symbol.
  /// The edge's strength, as a multiple of the default. At 0, prices are a martingale.
  double edge = 1;
  std::string kind = "momentum";
  std::int64_t seed = 1;
  std::optional<int> symbols = {};
};

/// One symbol has hourly bars, whose expected return is in proportion to the last return. Several
/// have daily bars and a market factor, and that last return is less their mean. In the kind
/// "switching", its sign is reversed while recent volatility is below its usual level.
///
/// The kind "factors" is a panel with sectors and unequal volatilities. It has two edges, which are
/// its last two features: `slow` lasts for weeks, and `shock` reverses in the next bar.
Market synthesise(const SynthSettings& settings);

}  // namespace lockstep
