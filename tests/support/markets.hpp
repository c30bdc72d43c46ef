#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "lockstep/features/dataset_writer.hpp"

namespace lockstep::inline support {

/// A seeded source for property tests.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}
  double normal() { return normal_(engine_); }
  float normal_float() { return static_cast<float>(normal()); }
  int below(int count) { return static_cast<int>(engine_() % count); }

 private:
  std::mt19937_64 engine_;
  std::normal_distribution<double> normal_;
};

/// An hourly random walk with gaps between its bars, from hour `first_hour` of 2020 on.
Series random_series(const std::string& symbol, int bars, std::uint64_t seed, int first_hour = 0,
                     double volatility = 0.01);

/// Three symbols that start and end at different times.
Market ragged_market();

}  // namespace lockstep::inline support
