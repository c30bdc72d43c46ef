// From a recipe to a program, and expressions on a data set that is already written.
#pragma once

#include "lockstep/data/dataset.hpp"
#include "lockstep/features/program.hpp"

namespace lockstep {

Recipe builtin_recipe();
/// The stored recipe. Without one, the built-in recipe if `names` fit it, or else an empty one.
Recipe recipe_for(const std::optional<Recipe>& stored, const std::vector<std::string>& names);
/// The recipe that can be run again on this data set's bars, whichever features this view has.
Recipe usable_recipe(const Dataset& data);
/// Compiles a recipe's features, without its label.
Program compile(const Recipe& recipe);

/// One expression, which may use a data set's columns and features. The data must outlive it.
class DataExpression {
 public:
  DataExpression(const Dataset& data, Source source, Program::Future future);

  /// The bars after its own that a value reads.
  [[nodiscard]] std::int64_t ahead() const { return program_.ahead(node_); }
  /// The expression's value for each row; NaN where a symbol lacks some of the bars that it reads.
  template <class T>
  [[nodiscard]] std::vector<T> values(int threads) const;
  /// The data set's own features that the expression reads.
  [[nodiscard]] std::vector<int> stored_features() const;
  /// Whether the expression reads a column other than the bar fields.
  [[nodiscard]] bool reads_outside() const { return program_.nodes()[node_].reads_outside; }
  /// Whether the expression changes with the level of adjusted prices.
  [[nodiscard]] bool sees_price_level(int threads) const;
  /// Refuses an expression across symbols that this clock would let see later closes.
  void check_clock(Clock clock) const;

 private:
  const Dataset& data_;
  Program program_;
  int node_;
};

/// The values of a node of any program, by row. They are NaN where a symbol lacks a bar that is
/// read.
template <class T>
std::vector<T> whole_values(const Program& program, int node, const Dataset& data, int threads);

/// Where daily bars close at different hours, a feature across symbols holds closes that come after
/// some symbols' own. A shared clock waits for those. With any other, such features are refused.
void check_clock(const Dataset& data, Clock clock);

/// Makes the features and the label of the data set's recipe again, from the prices that it has
/// now. `label`, if it is not empty, takes the place of the recipe's. The features stay on
/// `device`, if one is given.
void remake_features(Dataset& data, const std::string& label, int threads,
                     const Device* device = nullptr);
/// Whether `remake_features` can use a device for this data set, and would gain by it.
bool can_remake_on_device(const Dataset& data);

/// Gives a data set another universe, by row. Cross-sectional features are made again.
void set_universe(Dataset& data, std::vector<std::byte> eligible, int threads);

}  // namespace lockstep
