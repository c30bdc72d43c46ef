// What a formula needs in order to compile for both the CPU and the GPU.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#ifdef __CUDACC__
#define LOCKSTEP_HD __host__ __device__ __forceinline__
#else
#define LOCKSTEP_HD inline
#endif

#ifdef __CUDA_ARCH__
#define LOCKSTEP_UNROLL _Pragma("unroll")
#else
#define LOCKSTEP_UNROLL
#endif

// A function marked LOCKSTEP_VECTORISED picks AVX-512 or AVX2 when it runs.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__CUDACC__)
#define LOCKSTEP_VECTORISED \
  [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define LOCKSTEP_VECTORISED
#endif

namespace lockstep {

/// An exponential whose last bits depend on the processor.
LOCKSTEP_HD float fast_exp(float x) {
#ifdef __CUDA_ARCH__
  return __expf(x);
#else
  // Unlike a call of the library, this vectorises. It is 2^n times a series in what is left of x,
  // good to two units in the last place. The floor keeps subnormal numbers, which are slow on many
  // CPUs, out of the gradients.
  constexpr float kRounder = 0x1.8p23F;
  x = std::clamp(x, -50.F, 88.F);
  const float rounded = x * std::numbers::log2e_v<float> + kRounder;
  const float n = rounded - kRounder;
  // NOLINTNEXTLINE(modernize-use-std-numbers): ln 2 in two parts, the first so short as to be exact
  const float rest = x - n * 0.693359375F + n * 2.12194440e-4F;
  float series = 1.F / 5040;
  for (const float factorial : {720.F, 120.F, 24.F, 6.F, 2.F, 1.F, 1.F})
    series = series * rest + 1 / factorial;
  return series * std::bit_cast<float>((std::bit_cast<std::uint32_t>(rounded) + 127) << 23);
#endif
}

/// A logarithm whose last bits depend on the processor. Its error near 1 is absolute.
LOCKSTEP_HD float fast_log(float x) {
#ifdef __CUDA_ARCH__
  return __logf(x);
#else
  return std::log(x);
#endif
}

LOCKSTEP_HD int count_ones(std::uint64_t bits) {
#ifdef __CUDA_ARCH__
  return __popcll(bits);
#else
  return std::popcount(bits);
#endif
}

LOCKSTEP_HD int bit_width(std::uint32_t value) {
#ifdef __CUDA_ARCH__
  return 32 - __clz(static_cast<int>(value));
#else
  return static_cast<int>(std::bit_width(value));
#endif
}

LOCKSTEP_HD void atomic_store(float& place, float value) {
#ifdef __CUDA_ARCH__
  place = value;
#else
  std::atomic_ref(place).store(value, std::memory_order_relaxed);
#endif
}

LOCKSTEP_HD void atomic_add(std::int64_t& sum, std::int64_t term) {
#ifdef __CUDA_ARCH__
  atomicAdd(reinterpret_cast<unsigned long long*>(&sum), static_cast<unsigned long long>(term));
#else
  std::atomic_ref(sum).fetch_add(term, std::memory_order_relaxed);
#endif
}

/// `atomic_add` for a sum that very many threads add to. On a GPU each warp first sums its terms.
LOCKSTEP_HD void atomic_add_crowded(std::int64_t& sum, std::int64_t term) {
#ifdef __CUDA_ARCH__
  const unsigned peers = __match_any_sync(__activemask(), reinterpret_cast<std::uintptr_t>(&sum));
  std::uint64_t total = 0;
  LOCKSTEP_UNROLL
  for (int shift = 0; shift < 64; shift += 24) {
    const auto part = static_cast<unsigned>(static_cast<std::uint64_t>(term) >> shift & 0xFFFFFF);
    total += std::uint64_t{__reduce_add_sync(peers, part)} << shift;
  }
  if (threadIdx.x % 32 + 1 == __ffs(static_cast<int>(peers)))
    atomic_add(sum, static_cast<std::int64_t>(total));
#else
  atomic_add(sum, term);
#endif
}

}  // namespace lockstep
