#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lockstep/core/stopwatch.hpp"
#include "lockstep/study/coordinator.hpp"

namespace lockstep {

/// Tells how a whole study goes, on standard error: one bar on a terminal, and plain lines in a
/// log.
class Progress {
 public:
  /// `style` is auto, bar, lines or none.
  Progress(const std::string& style, const StudyProgress& start);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// `logged` are a lone model's newest iterations, whose figures are shown too.
  void report(const StudyProgress& progress, std::span<const LoggedIteration> logged = {});

 private:
  /// The figures of an event of progress.
  [[nodiscard]] Metrics pace(const StudyProgress& progress) const;

  bool silent_;
  bool as_bar_;
  std::int64_t first_;
  std::int64_t shown_;
  Stopwatch age_;
  std::optional<Stopwatch> since_drawn_;
  std::string validation_;
};

}  // namespace lockstep
