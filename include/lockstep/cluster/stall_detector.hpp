#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lockstep/core/waiting.hpp"

namespace lockstep {

/// Judges from the ranks' pulses whether a job is stuck. Times are seconds on one clock.
///
/// A rank that sends no pulse is dead, frozen or cut off. While all send one, a wait may last as
/// long as some rank is at work or still gets through its own waits.
class StallDetector {
 public:
  explicit StallDetector(std::vector<std::string> hosts);

  void hear(int rank, const Waiting::State& pulse, double now);
  /// Takes all ranks as heard and at work now.
  void forgive(double now);

  /// Where `rank` has been silent past `timeout`, a message that names it, its host and the cause.
  [[nodiscard]] std::optional<std::string> silence(int rank, double now, double timeout) const;
  [[nodiscard]] std::optional<std::string> standstill(double now, double timeout) const;

 private:
  struct Rank {
    std::string host;
    Waiting::State pulse = {};
    double heard = 0;
  };

  std::vector<Rank> ranks_;
  double last_progress_ = 0;
};

}  // namespace lockstep
