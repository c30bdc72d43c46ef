#pragma once

#include <optional>
#include "lockstep/eval/verdict.hpp"

namespace lockstep {

/// The doubt `stale_prices`: orders fill at a price that was already history when they were placed,
/// and the gain comes of what that price had yet to catch up with.
std::optional<Doubt> doubt_of_stale_prices(const AccountScores& scores, const Ledger& ledger,
                                           const Dataset& data);

}  // namespace lockstep
