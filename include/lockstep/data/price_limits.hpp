#pragma once

#include <optional>
#include "lockstep/data/dataset.hpp"

namespace lockstep {

/// The size of return, of 4% or more, at which those from close to close pile up with almost none
/// beyond. An exchange's daily price limit gives that.
std::optional<double> find_price_limit(const Dataset& data);

}  // namespace lockstep
