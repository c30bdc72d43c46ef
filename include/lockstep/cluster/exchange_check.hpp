#pragma once

#include <optional>

#include "lockstep/cluster/fabric.hpp"

namespace lockstep {

/// Every pattern with every type and operation, in place and not, in one kind of memory.
std::vector<Exchange> all_exchanges(const Fabric& fabric, std::size_t memory, int ranks);

/// Runs the exchanges, and describes the first element on this rank that differs from what the host
/// works out. With `corrupts`, it spoils one element first.
std::optional<std::string> check_exchanges(const World& world, Fabric& fabric,
                                           std::span<const Exchange> exchanges, bool corrupts);

}  // namespace lockstep
