// An open array, and two ways of reading its rows that let threads work side by side.
#pragma once

#include "hdf5_library.hpp"

namespace lockstep {

/// The bytes in a chunk that Lockstep writes.
inline constexpr std::size_t kChunkBytes = 256 << 10;
inline constexpr std::size_t kMostOpenArrays = 16;

struct Hdf5File::Array {
  Array(hid_t file, const std::string& file_name, const std::string& name);

  /// Reads the chunks as they are stored, so that threads can check and copy them side by side.
  /// False where anything is amiss, which the library then explains.
  bool read_chunks(Range rows, std::byte* to) const;
  [[nodiscard]] const std::byte* read_chunk(std::int64_t first_row) const;
  /// Reads an array that lies in one piece straight from its file, so that threads can read side by
  /// side. False where anything is amiss, which the library then explains.
  bool read_contiguous(Range rows, std::byte* to) const;
  void find_contiguous();
  /// The number of values in a row.
  [[nodiscard]] std::int64_t row_size() const;

  static inline std::int64_t opened = 0;
  std::int64_t serial = ++opened;
  std::unique_ptr<Handle> set;
  std::unique_ptr<Handle> type;
  Extents extents;
  std::int64_t row_bytes = 0;
  bool has_only_checksum = false;
  /// The name of a filter that this build of HDF5 cannot undo, if any.
  std::string missing_filter;
  /// A chunk's rows, where chunks hold whole rows and a checksum as Lockstep writes them; else 0.
  std::int64_t plain_chunk_rows = 0;
  /// The file's descriptor, where the array lies in one piece on disk, as h5py writes by default;
  /// otherwise -1.
  int descriptor = -1;
  std::int64_t first_byte = 0;
};

}  // namespace lockstep
