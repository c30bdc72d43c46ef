#pragma once

#include <cstdint>

#include "lockstep/data/dataset_writer.hpp"

namespace lockstep {

struct SynthSettings {
  int bars = 100'000;
  double edge = 1;  ///< A multiple of the default. At 0, prices are a martingale.
  std::int64_t seed = 1;
};

/// Hourly bars whose expected return is in proportion to the last return.
Market synthesise(const SynthSettings& settings);

}  // namespace lockstep
