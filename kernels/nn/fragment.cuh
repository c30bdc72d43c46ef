// Tiles of 16 x 16 in a warp's registers. Thread t holds columns 2 (t % 4) and the next of row
// t / 4, in each of four 8 x 8 blocks: top left, bottom left, top right, bottom right.
#pragma once

#include <cuda_bf16.h>

#include <array>
#include <cstdint>
#include <cstring>

#include "device/launch.cuh"
#include "lockstep/core/portable.hpp"
#include "lockstep/nn/shape.hpp"
#include "lockstep/nn/tasks.hpp"
#include "nn/layout.hpp"

#define LOCKSTEP_DEVICE __device__ __forceinline__

namespace lockstep {

using Word = std::uint32_t;  ///< Two bf16 values.
using SharedAddress = std::uint32_t;

struct alignas(16) Fragment {
  Word block[4];
};

constexpr Word kTwoOnes = 0x3F803F80;

LOCKSTEP_DEVICE int thread_in_warp() { return static_cast<int>(threadIdx.x % kWarp); }
/// The warp's index in its block. The shuffle shows the compiler that it is uniform over the warp.
LOCKSTEP_DEVICE int warp_in_block() { return __shfl_sync(kWholeWarp, threadIdx.x / kWarp, 0); }
LOCKSTEP_DEVICE int thread_in_quad() { return thread_in_warp() % 4; }
LOCKSTEP_DEVICE int fragment_row() { return thread_in_warp() / 4; }
LOCKSTEP_DEVICE int fragment_column() { return thread_in_quad() * 2; }

LOCKSTEP_DEVICE Word as_word(__nv_bfloat162 pair) { return reinterpret_cast<const Word&>(pair); }
LOCKSTEP_DEVICE __nv_bfloat162 as_pair(Word word) {
  return reinterpret_cast<const __nv_bfloat162&>(word);
}
LOCKSTEP_DEVICE float low_half(Word word) { return __uint_as_float(word << 16); }
LOCKSTEP_DEVICE float high_half(Word word) { return __uint_as_float(word & 0xFFFF0000); }

/// Eight floats, rounded to bf16.
LOCKSTEP_DEVICE Fragment narrow(const float* values) {
  Fragment tile;
  LOCKSTEP_UNROLL
  for (int i = 0; i < 4; ++i) {
    tile.block[i] = as_word(__floats2bfloat162_rn(values[2 * i], values[2 * i + 1]));
  }
  return tile;
}

LOCKSTEP_DEVICE Fragment leaky_relu(Fragment tile) {
  LOCKSTEP_UNROLL
  for (Word& word : tile.block) {
    word =
        as_word(__hmax2(as_pair(word), __hmul2(as_pair(word), __float2bfloat162_rn(kLeakySlope))));
  }
  return tile;
}

LOCKSTEP_DEVICE Fragment differentiate_leaky_relu(Fragment delta, const Fragment& activation) {
  LOCKSTEP_UNROLL
  for (int i = 0; i < 4; ++i) {
    const __nv_bfloat162 positive = __hge2(as_pair(activation.block[i]), as_pair(0));
    const __nv_bfloat162 slope = __hmax2(positive, __float2bfloat162_rn(kLeakySlope));
    delta.block[i] = as_word(__hmul2(as_pair(delta.block[i]), slope));
  }
  return delta;
}

/// Starts a tile's sums at the biases of its 16 columns.
LOCKSTEP_DEVICE void start_at_biases(float* sums, const float* biases) {
  LOCKSTEP_UNROLL
  for (int half = 0; half < 2; ++half) {
    const float2 pair = *reinterpret_cast<const float2*>(biases + half * 8 + fragment_column());
    sums[half * 4] = sums[half * 4 + 2] = pair.x;
    sums[half * 4 + 1] = sums[half * 4 + 3] = pair.y;
  }
}

template <int kCount>
LOCKSTEP_DEVICE void start_all_at_biases(float (&sums)[kCount], const float* biases) {
  LOCKSTEP_UNROLL
  for (int j = 0; j < kCount / 8; ++j) start_at_biases(sums + 8 * j, biases + kTile * j);
}

/// The same value, but what comes of it is worked out where it is used. The compiler would else
/// take hundreds of addresses out of a loop, and keep them in local memory.
template <class T>
LOCKSTEP_DEVICE T unhoisted(T value) {
  asm volatile("" : "+r"(value));
  return value;
}

/// Loads a tile from shared memory. Each thread gives the address of row t % 16, columns from 8 (t
/// / 16) on.
LOCKSTEP_DEVICE Fragment load_shared(SharedAddress row) {
  Fragment tile;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(tile.block[0]), "=r"(tile.block[1]), "=r"(tile.block[2]), "=r"(tile.block[3])
               : "r"(row)
               : "memory");
  return tile;
}

/// Transposes each block where it stands.
LOCKSTEP_DEVICE Fragment transpose_blocks(Fragment tile) {
  LOCKSTEP_UNROLL
  for (Word& word : tile.block) {
    asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(word));
  }
  return tile;
}

/// Four sums, the thread's part of 16 x 8, gain a times the 16 x 8 matrix in b0 and b1.
LOCKSTEP_DEVICE void multiply_add_half(float* sums, const Fragment& a, Word b0, Word b1) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a.block[0]), "r"(a.block[1]), "r"(a.block[2]), "r"(a.block[3]), "r"(b0), "r"(b1));
}

/// sums += a b, where b is in the order of `operand_index`.
LOCKSTEP_DEVICE void multiply_add(float* sums, const Fragment& a, const Fragment& b) {
  multiply_add_half(sums, a, b.block[0], b.block[1]);
  multiply_add_half(sums + 4, a, b.block[2], b.block[3]);
}

/// The thread's part of a tile of a weight gradient.
LOCKSTEP_DEVICE Fragment* weight_partial(__nv_bfloat16* partial, const GpuLayer& layer,
                                         int out_tile, int in_tile) {
  return reinterpret_cast<Fragment*>(partial + layer.weight_partials) +
         ((out_tile * layer.in_tiles + in_tile) * kWarp + thread_in_warp());
}

/// Writes a tile of a weight gradient to a partial, unless it is all padding.
LOCKSTEP_DEVICE void store_weight_partial(__nv_bfloat16* partial, const GpuLayer& layer,
                                          int out_tile, int in_tile, const float* sums) {
  if (out_tile < layer.out_tiles && in_tile < layer.in_tiles)
    *weight_partial(partial, layer, out_tile, in_tile) = narrow(sums);
}

/// Writes a tile of a bias gradient to a partial. `sums` are of a product with ones, so all their
/// columns are alike.
LOCKSTEP_DEVICE void store_bias_partial(__nv_bfloat16* partial, const GpuLayer& layer, int out_tile,
                                        const float* sums) {
  if (out_tile >= layer.out_tiles || fragment_column() != 0) return;
  __nv_bfloat16* biases = partial + layer.bias_partials + out_tile * kTile + fragment_row();
  biases[0] = __float2bfloat16(sums[0]);
  biases[8] = __float2bfloat16(sums[2]);
}

/// Another thread's value. `source` counts from the first of each `width` threads.
template <class T>
LOCKSTEP_DEVICE T shuffle(T value, int source, int width = kWarp) {
  static_assert(sizeof(T) % sizeof(Word) == 0);
  Word words[sizeof(T) / sizeof(Word)];
  std::memcpy(words, &value, sizeof(T));
  LOCKSTEP_UNROLL
  for (Word& word : words) word = __shfl_sync(kWholeWarp, word, source, width);
  std::memcpy(&value, words, sizeof(T));
  return value;
}

}  // namespace lockstep
