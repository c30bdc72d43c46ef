// Features that seem to see the future. A recipe vouches for those that it makes of the bars alone,
// and all others are tested.
#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "lockstep/data/dataset.hpp"

namespace lockstep {

struct Leak {
  std::string feature;
  /// The last later bar that the feature foretells; 0 for a scaling by the whole sample, or by
  /// later splits.
  int horizon = 0;
  double correlation = 0;
  std::string evidence;  ///< The rest of a sentence that begins with the feature's name.
  bool is_trusted = false;

  /// The correlation as it is reported. Its later digits depend on a CPU's caches.
  [[nodiscard]] double rounded_correlation() const { return std::round(100 * correlation) / 100; }
};

struct LeakCheck {
  std::vector<Leak> leaks;
  std::vector<std::string> trusted;  ///< The features that the user vouches for.

  /// A warning for each leak in a feature that is not trusted.
  [[nodiscard]] std::vector<std::string> warnings() const;
};

/// Tests the features of this view of the data for look-ahead bias. `trust` are lists as
/// --trust-features takes them, beside any that the data set stores. An unknown name in the first
/// list is refused.
LeakCheck check_for_leaks(const Dataset& data, std::span<const std::string> trust, int threads);

/// Tests one series, which has a value for each row, for look-ahead bias.
std::vector<Leak> find_leak(const Dataset& data, const std::string& name,
                            std::span<const double> values, int threads);

}  // namespace lockstep
