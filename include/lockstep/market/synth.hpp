#pragma once

#include <cstdint>
#include <string>

#include "lockstep/data/dataset_writer.hpp"

namespace lockstep {

struct SynthSettings {
  int bars = 100'000;
  double edge = 1;  ///< A multiple of the default. At 0, prices are a martingale.
  std::string kind = "momentum";
  std::int64_t seed = 1;
};

/// Hourly bars whose expected return is in proportion to the last return. In the kind "switching",
/// its sign is reversed while recent volatility is below its usual level.
Market synthesise(const SynthSettings& settings);

}  // namespace lockstep
