// What `predict` writes.
#pragma once

#include <ostream>
#include "lockstep/eval/live_orders.hpp"
#include "lockstep/eval/prediction_columns.hpp"

namespace lockstep {

/// One row of `predict`: when and whose it is, and then its fields.
void write_prediction_row(std::ostream& out, const std::string& time, const std::string& symbol,
                          std::span<const Field> fields);

/// `are_lots` says that the shares are multiples of a --lot, and so are written without rounding
/// errors.
void write_orders(std::ostream& out, std::span<const LiveOrder> orders, bool are_lots);

}  // namespace lockstep
