#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include "lockstep/core/shard.hpp"

namespace lockstep {

/// The symbol that a file's name gives: without its extensions, and without the dates, months or
/// years that it covers. `covered` gives the times of its first and last bar, where they are
/// needed.
std::string symbol_of(const std::filesystem::path& file, const std::function<Range()>& covered);

}  // namespace lockstep
