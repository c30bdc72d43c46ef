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
  int horizon = 0;  ///< The last later bar that it foretells; 0 for a scaling by the whole sample,
                    ///< or by later splits.
  double correlation = 0;
  std::string evidence;  ///< It follows the feature's name in a sentence.
  bool is_trusted = false;

  /// The correlation as it is reported. Its later digits depend on a CPU's caches.
  [[nodiscard]] double rounded_correlation() const { return std::round(100 * correlation) / 100; }
};

struct LeakCheck {
  std::vector<Leak> leaks;
  std::vector<std::string> trusted;  ///< The features that the user vouches for.

  /// For the leaks that are not trusted.
  [[nodiscard]] std::vector<std::string> warnings() const;
};

/// Of the features that this view of the data has. `trust` are lists as --trust-features takes
/// them, beside any that the data set stores. A name that the first does not know is refused.
LeakCheck check_for_leaks(const Dataset& data, std::span<const std::string> trust, int threads);

/// Of one series that has a value for each row.
std::vector<Leak> find_leak(const Dataset& data, const std::string& name,
                            std::span<const double> values, int threads);

}  // namespace lockstep
