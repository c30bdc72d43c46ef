#pragma once

#include <cstdint>
#include <string>

#include <optional>
#include "lockstep/data/market.hpp"

namespace lockstep {

struct SynthSettings {
  std::optional<int> bars;  ///< Of each symbol.
  double edge = 1;          ///< A multiple of the default. At 0, prices are a martingale.
  std::string kind = "momentum";
  std::int64_t seed = 1;
  int symbols = 1;
};

/// One symbol has hourly bars, whose expected return is in proportion to the last return. Several
/// have daily bars and a market factor, and that last return is less their mean. In the kind
/// "switching", its sign is reversed while recent volatility is below its usual level.
Market synthesise(const SynthSettings& settings);

}  // namespace lockstep
