// Random numbers as functions of (seed, purpose, index, step): no state to save, no rank in the
// key.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "lockstep/core/portable.hpp"

namespace lockstep {

/// What a random number is drawn for. Results depend on these values, so a new one goes last.
enum class Purpose : std::uint32_t {
  kSyntheticReturn,
  kSyntheticRange,
  kInitialWeight,
  kEpisodeStart,
  kAction,
  kShuffle,
  kReplay,
  kCuriosity,
  kSketch,
  kCutSample,
  kRowSample,
  kColumnSample,
  kBootstrap,
  kDoctor,
  kSyntheticSymbol,
  kImportance,
  kSurrogate,
  kSyntheticFactor,
};

using RandomWords = std::array<std::uint32_t, 4>;

/// Philox 4x32 with 10 rounds, by Salmon, Moraes, Dror and Shaw.
LOCKSTEP_HD RandomWords random_words(std::uint64_t seed, Purpose purpose, std::uint32_t index,
                                     std::uint64_t step) {
  const auto low = [](std::uint64_t both) { return static_cast<std::uint32_t>(both); };
  const auto high = [](std::uint64_t both) { return static_cast<std::uint32_t>(both >> 32); };
  RandomWords words{static_cast<std::uint32_t>(purpose), index, low(step), high(step)};
  LOCKSTEP_UNROLL
  for (std::uint32_t round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * words[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * words[2];
    words = {high(second) ^ words[1] ^ (low(seed) + round * 0x9E3779B9), low(second),
             high(first) ^ words[3] ^ (high(seed) + round * 0xBB67AE85), low(first)};
  }
  return words;
}

/// Uniform on [0, 1).
LOCKSTEP_HD float uniform(std::uint32_t word) { return static_cast<float>(word >> 8) * 0x1p-24F; }

/// Uniform on the integers below `count`.
LOCKSTEP_HD std::uint32_t uniform_below(std::uint32_t word, std::uint32_t count) {
  return static_cast<std::uint32_t>((std::uint64_t{word} * count) >> 32);
}

/// Uniform on the integers below a 64-bit `count`.
LOCKSTEP_HD std::uint64_t uniform_below(const RandomWords& words, std::uint64_t count) {
  const __uint128_t fraction = std::uint64_t{words[0]} << 32 | words[1];
  return static_cast<std::uint64_t>(fraction * count >> 64);
}

/// Exponential with mean 1.
inline double exponential(std::uint32_t word) { return -std::log((word + 0.5) * 0x1p-32); }

/// Standard normal, by Box and Muller's transform.
inline double normal(std::uint32_t first, std::uint32_t second) {
  return std::sqrt(2 * exponential(first)) * std::cos(2 * std::numbers::pi * second * 0x1p-32);
}

/// Where a random permutation of `count` items sends `index`. A Feistel network permutes the next
/// power of two, and is applied again until the result is in range, so no table is needed.
LOCKSTEP_HD std::uint32_t permute(std::uint32_t index, std::uint32_t count,
                                  const RandomWords& key) {
  const int bits = bit_width(std::max(count, 4U) - 1);
  const int low_bits = bits / 2;
  const int high_bits = bits - low_bits;
  const auto mix = [](std::uint32_t x, int kept) {
    x *= 0x9E3779B1U;
    return ((x ^ (x >> 15)) * 0x85EBCA77U) >> (32 - kept);
  };
  do {
    std::uint32_t low = index & ((1U << low_bits) - 1);
    std::uint32_t high = index >> low_bits;
    LOCKSTEP_UNROLL
    for (int round = 0; round < 4; ++round) {
      low ^= mix(high ^ key[round], low_bits);
      high ^= mix(low + key[round], high_bits);
    }
    index = (high << low_bits) | low;
  } while (index >= count);
  return index;
}

}  // namespace lockstep
