#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lockstep/data/window.hpp"

namespace lockstep {

/// One cell of a table. A float is written with the digits that a float needs.
using Field = std::variant<double, float, const char*>;

/// What a user asks of `predict`.
struct ColumnRequest {
  bool last = false;               ///< Only each symbol's newest row.
  std::optional<double> position;  ///< The exposure that is held, in place of the model's own.
  bool scores = false;             ///< Adds an agent's score of each action.
};

/// Some columns of `predict`, such as what would be traded, a symbol and a block of rows at a time.
class PredictionColumns {
 public:
  virtual ~PredictionColumns() = default;

  [[nodiscard]] virtual std::vector<std::string> titles() const = 0;
  /// Prepares for a symbol's blocks, which then come in order.
  virtual void begin_symbol(int symbol) = 0;
  /// Appends the fields of each of the block's rows.
  virtual void add_block(const RowBlock& block, std::span<std::vector<Field>> rows) = 0;
};

}  // namespace lockstep
