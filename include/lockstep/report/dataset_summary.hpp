#pragma once

#include <optional>
#include <string>
#include <vector>
#include "lockstep/data/dataset.hpp"
#include "lockstep/eval/evaluation.hpp"

namespace lockstep {

/// What is known of one feature, over each symbol's rows after the warm-up.
struct FeatureSummary {
  std::string name;
  std::optional<std::string> expression;  ///< None for a column from outside.
  std::optional<std::int64_t> reach;      ///< The earlier bars that its expression reads.
  double missing = 0;                     ///< The share of the rows.
  std::optional<double> least;
  std::optional<double> most;
};

/// A data set, as `import` and `inspect` describe it.
struct DatasetSummary {
  const Dataset& data;
  Period period;
  std::int64_t rows_measured = 0;
  std::vector<FeatureSummary> by_feature = {};  ///< Empty unless the features were read.
};

std::string dataset_text(const DatasetSummary& summary);
std::string dataset_json(const DatasetSummary& summary);

}  // namespace lockstep
