#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "lockstep/learn/learner.hpp"

namespace lockstep {

/// Tells how training goes, on standard error: a bar on a terminal, and plain lines in a log.
class Progress {
 public:
  /// `style` is auto, bar, lines or none.
  Progress(const std::string& style, std::string title, Range iterations,
           std::int64_t steps_per_iteration);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void report(int iteration, const Metrics& training,
              const std::optional<ValidationScore>& validation);

 private:
  using Clock = std::chrono::steady_clock;

  bool silent_;
  bool as_bar_;
  std::string title_;  ///< Of a study's member.
  Range iterations_;
  std::int64_t steps_per_iteration_;
  Clock::time_point start_ = Clock::now();
  std::optional<Clock::time_point> last_drawn_;
  std::string validation_;
};

}  // namespace lockstep
