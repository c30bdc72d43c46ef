#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace lockstep {

/// How a data set's features come of bars, so that those of other bars can be worked out alike.
struct Recipe {
  struct Feature {
    std::string name;
    std::string expression;  ///< On one line.
  };

  /// The first of the data set's. Any others are *extras*, which came from outside as they are.
  std::vector<Feature> features;
  std::string label;                          ///< An expression, or empty.
  std::map<std::string, std::int64_t> joins;  ///< The lag of each joined file, in nanoseconds.
  std::map<std::string, std::string> flags;   ///< Those of `import` that say how to read the bars.
  bool has_vwap = false;                      ///< The bars had their own.
  std::string trusted = {};                   ///< The value of --trust-features.
  /// The lags of those joined columns that have another than their file's.
  std::map<std::string, std::int64_t> column_lags = {};

  /// The lag of a joined column, in nanoseconds. None for a column that was not joined.
  [[nodiscard]] std::optional<std::int64_t> lag_of(const std::string& column) const;

  /// Whether any feature is other than a built-in one. Only those can be NaN.
  [[nodiscard]] bool has_expressions() const;
  /// Its features are the first of these.
  [[nodiscard]] bool fits(const std::vector<std::string>& names) const;

  /// As docs/formats.md describes it.
  [[nodiscard]] std::string text() const;
  static Recipe from(const std::string& text);
};

}  // namespace lockstep
