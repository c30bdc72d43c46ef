#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lockstep/data/bars.hpp"
#include "lockstep/data/recipe.hpp"
#include "lockstep/data/window.hpp"

namespace lockstep {

class Dataset;

/// All that a data set holds, but for what its recipe works out.
struct Market {
  std::vector<Series> series;
  /// Each row's true expected return in a generated market; otherwise empty.
  std::vector<double> expected_returns;
  std::vector<std::string> extra_names;
  bool closes_only = false;
  std::vector<std::string> column_names = {};
  std::optional<Recipe> recipe = {};  ///< Without one, the features are the built-in ones.
  /// Rows at the start of each symbol in which its extras or columns lack history.
  std::int64_t warmup = 0;
  // A hand-written data set's labels and weights, by row of all symbols. Each may be empty.
  std::vector<float> labels = {};
  std::vector<float> weights = {};
  std::int64_t label_reach = 0;
  /// The traded volume is the stored one times the bar's adjustment.
  bool has_adjusted_volumes = false;
};

/// A data set's bars, terms and columns. It must have prices and times. Of its features, those
/// numbered in `extras` stay extras, and those in `columns` become its last columns, unnamed.
Market read_market(const Dataset& data, std::span<const int> extras, std::span<const int> columns);

/// Some rows of one symbol, as `read_market` gives them.
Series read_series(const Dataset& data, const SymbolRows& part, std::span<const int> extras,
                   std::span<const int> columns);

}  // namespace lockstep
