#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lockstep {

/// Hashes bytes with XXH3. Pass one hash as the seed of the next to chain them.
std::uint64_t hash_bytes(std::span<const std::byte> bytes, std::uint64_t seed);

}  // namespace lockstep
