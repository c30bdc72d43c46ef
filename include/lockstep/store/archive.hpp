// Checkpoints and models on disk: HDF5 files of named byte arrays, with checksums.
#pragma once

#include <cstdint>
#include <filesystem>

#include "lockstep/cluster/world.hpp"
#include "lockstep/core/snapshot.hpp"

namespace lockstep {

inline constexpr std::int64_t kRunVersion = 1;

class LaterFormat : public InputError {
 public:
  using InputError::InputError;
};

/// The file appears whole or not at all.
void write_archive(const std::filesystem::path& path, const Snapshot& arrays);
/// With `only`, that one array, whose own checksum has to do.
Snapshot read_archive(const std::filesystem::path& path, const char* only = nullptr);

/// Data sets, checkpoints and models are too dear to lose to a slip of the hand, so this refuses
/// them as the place for other output.
void check_replaceable(const std::filesystem::path& path);

/// Gives every rank the root's arrays.
Snapshot broadcast(const World& world, Snapshot arrays);

}  // namespace lockstep
