#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>

namespace lockstep {

/// Whether a chunk of an even length ends with its own Fletcher-32 checksum, as HDF5 stores that.
/// The library checks one word at a time, and in one thread for the whole process.
inline bool has_right_fletcher32(std::span<const std::byte> chunk) {
  constexpr std::uint64_t kModulus = 65'535;
  constexpr std::size_t kLanes = 16;
  constexpr std::size_t kMostRounds = 256;  // Before a lane's second sum could overflow.
  std::array<std::uint16_t, 2> stored{};
  std::memcpy(stored.data(), chunk.last(sizeof stored).data(), sizeof stored);
  chunk = chunk.first(chunk.size() - sizeof stored);
  std::uint64_t first = 0;
  std::uint64_t second = 0;
  for (std::array<std::uint16_t, kLanes> words{}; chunk.size() >= sizeof words;) {
    std::array<std::uint32_t, kLanes> firsts{};
    std::array<std::uint32_t, kLanes> seconds{};
    const std::size_t rounds = std::min(chunk.size() / sizeof words, kMostRounds);
    for (std::size_t round = 0; round < rounds; ++round) {
      std::memcpy(words.data(), &chunk[round * sizeof words], sizeof words);
      for (std::size_t lane = 0; lane < kLanes; ++lane)
        seconds[lane] += firsts[lane] += words[lane];
    }
    chunk = chunk.subspan(rounds * sizeof words);
    second += rounds * kLanes * first;
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      first += firsts[lane];
      second += kLanes * seconds[lane] - lane * firsts[lane];
    }
    first %= kModulus;
    second %= kModulus;
  }
  for (std::uint16_t word = 0; !chunk.empty(); chunk = chunk.subspan(sizeof word)) {
    std::memcpy(&word, chunk.data(), sizeof word);
    second += first += word;
  }
  // HDF5 takes the words as big-endian. Under this modulus, swapping bytes multiplies by 256.
  return first * 256 % kModulus == stored[0] % kModulus &&
         second * 256 % kModulus == stored[1] % kModulus;
}

}  // namespace lockstep
