#pragma once

#include <optional>
#include "lockstep/data/dataset.hpp"

namespace lockstep {

/// The size of return, 4% or more, at which close-to-close returns pile up with almost none beyond,
/// as an exchange's daily price limit makes them.
std::optional<double> find_price_limit(const Dataset& data);

}  // namespace lockstep
