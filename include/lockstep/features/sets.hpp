// Sets of features by name or by file, and choices among a data set's.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lockstep/data/dataset.hpp"
#include "lockstep/features/parser.hpp"

namespace lockstep {

/// The definitions of `builtin` or `alpha158`, as a file would have them.
std::optional<std::string> named_set(std::string_view name);

/// Reads the values of --features, each of which is a set's name, a file, or itself a definition.
std::vector<Source> read_sets(std::span<const std::string> sets);

/// Sets the features that a list of names, patterns or sets stands for. `names` may be empty. A
/// word that matches none is refused, unless `flag` is null.
void mark_features(std::vector<bool>& kept, bool value, const char* flag, const std::string& list,
                   std::vector<std::string> names);

/// The values of --use-features and --drop-features: names, patterns or sets.
struct FeatureChoice {
  std::string use;
  std::string drop;

  /// The columns that are kept out of `count`; empty where all are. `names` may be empty.
  [[nodiscard]] std::vector<int> columns(const std::vector<std::string>& names, int count) const;
  [[nodiscard]] Dataset apply(const Dataset& data) const;
};

}  // namespace lockstep
