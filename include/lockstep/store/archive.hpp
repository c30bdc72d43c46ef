// Checkpoints and models on disk: HDF5 files of named byte arrays, with checksums.
#pragma once

#include <cstdint>
#include <filesystem>

#include "lockstep/cluster/world.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/core/snapshot.hpp"
#include "lockstep/data/hdf5_file.hpp"

namespace lockstep {

inline constexpr std::int64_t kRunVersion = 3;

class LaterFormat : public InputError {
 public:
  using InputError::InputError;
};

/// Writes a checkpoint or a model file, a few arrays at a time. The file appears whole or not at
/// all.
class ArchiveWriter {
 public:
  explicit ArchiveWriter(const std::filesystem::path& path);
  void add(const Snapshot& arrays);
  void commit();

 private:
  PendingFile pending_;
  std::unique_ptr<Hdf5File> file_;
  std::uint64_t checksum_ = 0;
};

void write_archive(const std::filesystem::path& path, const Snapshot& arrays);
/// The bytes of the file that `write_archive` would make, for another rank to write.
std::string archive_image(const Snapshot& arrays);
/// Reads an archive's arrays. With a prefix it reads only those whose names begin so, and does not
/// verify the checksum.
Snapshot read_archive(const std::filesystem::path& path, const std::string& prefix = "");

/// Gives every rank the root's arrays.
Snapshot broadcast(const World& world, Snapshot arrays);

}  // namespace lockstep
