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
    std::string expression;  ///< The feature's formula, on one line.
  };

  /// The data set's first features. Any others are *extras*, which came from outside as they are.
  std::vector<Feature> features;
  std::string label;                          ///< The label's expression, or empty.
  std::map<std::string, std::int64_t> joins;  ///< The lag of each joined file, in nanoseconds.
  /// The flags of `import` that say how to read the bars.
  std::map<std::string, std::string> flags;
  bool has_vwap = false;     ///< The bars came with a VWAP of their own.
  std::string trusted = {};  ///< The value of --trust-features.
  /// The lag, in nanoseconds, of each joined column whose lag differs from its file's.
  std::map<std::string, std::int64_t> column_lags = {};

  /// The lag of a joined column, in nanoseconds. None for a column that was not joined.
  [[nodiscard]] std::optional<std::int64_t> lag_of(const std::string& column) const;

  /// Whether any feature is other than a built-in one. Only those can be NaN.
  [[nodiscard]] bool has_expressions() const;
  /// Whether `names` begins with the names of the recipe's features.
  [[nodiscard]] bool fits(const std::vector<std::string>& names) const;

  /// The recipe in its stored form, which docs/formats.md describes.
  [[nodiscard]] std::string text() const;
  static Recipe from(const std::string& text);
};

}  // namespace lockstep
