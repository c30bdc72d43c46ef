#pragma once

#include <algorithm>
#include <cstdint>

#include "lockstep/core/portable.hpp"

namespace lockstep {

/// The indices from `begin` up to, but not including, `end`.
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] constexpr std::int64_t size() const { return end - begin; }
  [[nodiscard]] constexpr bool empty() const { return end <= begin; }
  [[nodiscard]] constexpr bool contains(std::int64_t index) const {
    return index >= begin && index < end;
  }
  constexpr bool operator==(const Range&) const = default;
};

/// One of `parts` contiguous blocks of `count` items. The first `count % parts` take one more.
LOCKSTEP_HD Range shard(std::int64_t count, std::int64_t parts, std::int64_t part) {
  const std::int64_t least = count / parts;
  const std::int64_t longer = count % parts;
  const std::int64_t begin = part * least + std::min(part, longer);
  return {begin, begin + least + (part < longer ? 1 : 0)};
}

template <class Integer>
constexpr Integer divide_up(Integer count, Integer unit) {
  return (count + unit - 1) / unit;
}

template <class Integer>
constexpr Integer round_up(Integer count, Integer unit) {
  return divide_up(count, unit) * unit;
}

}  // namespace lockstep
