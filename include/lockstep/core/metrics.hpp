#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace lockstep {

/// Named figures, in the order in which they are shown. They are the same at any rank count.
using Metrics = std::vector<std::pair<std::string, double>>;

inline bool has_metric(const Metrics& metrics, std::string_view name) {
  return std::ranges::find(metrics, name, &Metrics::value_type::first) != metrics.end();
}

/// The figure of that name, or `otherwise` where there is none.
inline double metric(const Metrics& metrics, std::string_view name, double otherwise = NAN) {
  const auto found = std::ranges::find(metrics, name, &Metrics::value_type::first);
  return found != metrics.end() ? found->second : otherwise;
}

inline void add_metrics(Metrics& metrics, const Metrics& more) {
  metrics.insert(metrics.end(), more.begin(), more.end());
}

/// How a model does on validation.
struct ValidationScore {
  double score = 0;  ///< Higher is better.
  /// The first metric has the same name as the first metric of a training iteration.
  Metrics metrics;
};

}  // namespace lockstep
