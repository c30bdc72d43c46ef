#pragma once

#include <cstdint>
#include <limits>
#include <string>

namespace lockstep {

// What the writer and the reader of frames share. docs/formats.md has the layout.

/// The type of a frame's column. Files store these numbers.
enum FrameKind : std::int64_t {
  kFrameReals,
  kFrameIntegers,
  kFrameWords,
  kFrameWallClocks,
  kFrameUtcTimes
};

inline constexpr std::int64_t kMissingInteger = std::numeric_limits<std::int64_t>::min();

inline std::string frame_column(std::size_t column) { return "column_" + std::to_string(column); }
inline std::string frame_words(std::size_t column) { return "words_" + std::to_string(column); }

}  // namespace lockstep
