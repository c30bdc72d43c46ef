#pragma once

#include <span>
#include <string>
#include <vector>

namespace lockstep {

/// Each rank's team, given its host. Each host's ranks make as many whole teams as they can, and
/// those that are left make teams across hosts, of which the last may be smaller.
std::vector<int> form_teams(std::span<const std::string> hosts, int size);

}  // namespace lockstep
