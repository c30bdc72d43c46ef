// Hopper's warpgroup products. Four warps multiply 64 rows together, with at least one operand in
// shared memory: bf16 in panels of 64 columns, each row of 128 bytes swizzled in chunks of 16.
#pragma once

#include "nn/fragment.cuh"

namespace lockstep::wgmma {

struct Panels {
  SharedAddress base;
  int panel_bytes;

  LOCKSTEP_DEVICE Panels from_panel(int panel) const {
    return {base + panel * panel_bytes, panel_bytes};
  }

  /// The panels from `row` on, which must be a multiple of 8.
  LOCKSTEP_DEVICE Panels from_row(int row) const {
    return {base + row * kPanelRowBytes, panel_bytes};
  }

  /// Where 8 values of a row begin.
  LOCKSTEP_DEVICE SharedAddress chunk(int row, int index) const {
    return base + index / 8 * panel_bytes + row * kPanelRowBytes + ((index ^ row) & 7) * 16;
  }

  /// The thread's address for loading or storing a tile. It is written so that all tiles of a
  /// matrix share four registers.
  LOCKSTEP_DEVICE SharedAddress tile(int row_tile, int column_tile) const {
    const int thread = thread_in_warp();
    const int within = thread % 16 * kPanelRowBytes + ((thread / 16 ^ thread) & 7) * 16;
    return base + column_tile / 4 * panel_bytes + row_tile * kTile * kPanelRowBytes +
           (within ^ (column_tile % 4 * 32));
  }

  LOCKSTEP_DEVICE Fragment load(int row_tile, int column_tile) const {
    return load_shared(tile(row_tile, column_tile));
  }

  LOCKSTEP_DEVICE void store(int row_tile, int column_tile, const Fragment& values) const {
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0,%1,%2,%3};" ::"r"(values.block[0]),
        "r"(values.block[1]), "r"(values.block[2]), "r"(values.block[3]),
        "r"(tile(row_tile, column_tile))
        : "memory");
  }

  /// Describes the 16 columns from 16 k on, as the inner dimension of a product.
  LOCKSTEP_DEVICE std::uint64_t columns(int k) const {
    return descriptor((k / 4 * panel_bytes + k % 4 * 32) / 16);
  }
  /// Describes the 16 rows from 16 k on, as the inner dimension of a product, which must transpose
  /// them.
  LOCKSTEP_DEVICE std::uint64_t rows(int k) const {
    return descriptor(k * kTile * kPanelRowBytes / 16);
  }
  /// Describes 16 rows as `rows` does, but the next panel's rows are always the 16 at its start.
  LOCKSTEP_DEVICE std::uint64_t rows_beside_same(int k) const {
    return descriptor(k * kTile * kPanelRowBytes / 16 * (1 - (1 << 16)));
  }

 private:
  /// The start, the strides between panels and between groups of 8 rows, and the swizzle mode.
  /// `more` is added to the first two, which share a word.
  LOCKSTEP_DEVICE std::uint64_t descriptor(int more) const {
    constexpr std::uint64_t kHighWord =
        std::uint64_t{8 * kPanelRowBytes / 16} << 32 | std::uint64_t{1} << 62;
    return kHighWord | (base / 16 + (static_cast<unsigned>(panel_bytes) / 16 << 16) + more);
  }
};

// PTX names every accumulator register of a product.
#define LOCKSTEP_SUMS_4(i) \
  "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define LOCKSTEP_SUMS_8(i) LOCKSTEP_SUMS_4(i), LOCKSTEP_SUMS_4((i) + 4)
#define LOCKSTEP_SUMS_24 LOCKSTEP_SUMS_8(0), LOCKSTEP_SUMS_8(8), LOCKSTEP_SUMS_8(16)
#define LOCKSTEP_SUMS_32 LOCKSTEP_SUMS_24, LOCKSTEP_SUMS_8(24)
#define LOCKSTEP_SUMS_64                                                           \
  LOCKSTEP_SUMS_32, LOCKSTEP_SUMS_8(32), LOCKSTEP_SUMS_8(40), LOCKSTEP_SUMS_8(48), \
      LOCKSTEP_SUMS_8(56)
#define LOCKSTEP_NAMES_24 \
  "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23"
#define LOCKSTEP_NAMES_32 LOCKSTEP_NAMES_24 ",%24,%25,%26,%27,%28,%29,%30,%31"
#define LOCKSTEP_NAMES_64                                             \
  LOCKSTEP_NAMES_32                                                   \
  ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47," \
  "%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define LOCKSTEP_WGMMA(n) "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.bf16.bf16 "
#define LOCKSTEP_A "r"(a.block[0]), "r"(a.block[1]), "r"(a.block[2]), "r"(a.block[3])

/// sums += a b, with the warp's rows of a in registers.
template <int kTransposeB>
LOCKSTEP_DEVICE void add_product(float (&sums)[64], const Fragment& a, std::uint64_t b) {
  asm volatile(LOCKSTEP_WGMMA(128) "{" LOCKSTEP_NAMES_64 "}, {%64,%65,%66,%67}, %68, 1, 1, 1, %69;"
               : LOCKSTEP_SUMS_64
               : LOCKSTEP_A, "l"(b), "n"(kTransposeB));
}
template <int kTransposeB>
LOCKSTEP_DEVICE void add_product(float (&sums)[32], const Fragment& a, std::uint64_t b) {
  asm volatile(LOCKSTEP_WGMMA(64) "{" LOCKSTEP_NAMES_32 "}, {%32,%33,%34,%35}, %36, 1, 1, 1, %37;"
               : LOCKSTEP_SUMS_32
               : LOCKSTEP_A, "l"(b), "n"(kTransposeB));
}
template <int kTransposeB>
LOCKSTEP_DEVICE void add_product(float (&sums)[24], const Fragment& a, std::uint64_t b) {
  asm volatile(LOCKSTEP_WGMMA(48) "{" LOCKSTEP_NAMES_24 "}, {%24,%25,%26,%27}, %28, 1, 1, 1, %29;"
               : LOCKSTEP_SUMS_24
               : LOCKSTEP_A, "l"(b), "n"(kTransposeB));
}

/// sums += a b, with both in shared memory.
template <int kTransposeB>
LOCKSTEP_DEVICE void add_product(float (&sums)[64], std::uint64_t a, std::uint64_t b) {
  asm volatile(LOCKSTEP_WGMMA(128) "{" LOCKSTEP_NAMES_64 "}, %64, %65, 1, 1, 1, 0, %66;"
               : LOCKSTEP_SUMS_64
               : "l"(a), "l"(b), "n"(kTransposeB));
}
template <int kTransposeB>
LOCKSTEP_DEVICE void add_product(float (&sums)[32], std::uint64_t a, std::uint64_t b) {
  asm volatile(LOCKSTEP_WGMMA(64) "{" LOCKSTEP_NAMES_32 "}, %32, %33, 1, 1, 1, 0, %34;"
               : LOCKSTEP_SUMS_32
               : "l"(a), "l"(b), "n"(kTransposeB));
}
template <int kTransposeB>
LOCKSTEP_DEVICE void add_product(float (&sums)[24], std::uint64_t a, std::uint64_t b) {
  asm volatile(LOCKSTEP_WGMMA(48) "{" LOCKSTEP_NAMES_24 "}, %24, %25, 1, 1, 1, 0, %26;"
               : LOCKSTEP_SUMS_24
               : "l"(a), "l"(b), "n"(kTransposeB));
}

/// sums += aᵀ b, over 16 rows of each. b has one panel, and 8 columns of the next.
LOCKSTEP_DEVICE void add_outer(float (&sums)[36], std::uint64_t a, std::uint64_t b) {
  asm volatile(LOCKSTEP_WGMMA(72) "{" LOCKSTEP_NAMES_32
                                  ",%32,%33,%34,%35}, %36, %37, 1, 1, 1, 1, 1;"
               : LOCKSTEP_SUMS_32, LOCKSTEP_SUMS_4(32)
               : "l"(a), "l"(b));
}

/// Keeps the compiler from moving work on the sums across the start or end of a product.
template <int kCount>
LOCKSTEP_DEVICE void pin(float (&sums)[kCount]) {
  LOCKSTEP_UNROLL
  for (int i = 0; i < kCount; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}

/// Runs the asynchronous products that `issue` starts on `sums`, and waits for them.
template <class Issue, int kCount>
LOCKSTEP_DEVICE void run(Issue issue, float (&sums)[kCount]) {
  pin(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  issue();
  asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin(sums);
}

/// sums += a b, over kSteps tiles of a's columns. b's rows are the sums' columns or, with
/// kTransposeB, a's.
template <int kSteps, bool kTransposeB, int kCount>
LOCKSTEP_DEVICE void multiply(float (&sums)[kCount], Panels a, Panels b) {
  const auto issue = [&] {
    LOCKSTEP_UNROLL
    for (int k = 0; k < kSteps; ++k)
      add_product<kTransposeB>(sums, a.columns(k), kTransposeB ? b.rows(k) : b.columns(k));
  };
  run(issue, sums);
}

/// sums += a b, over kSteps tiles of a's columns, with the warp's rows of a in registers.
template <bool kTransposeB, int kCount, int kSteps>
LOCKSTEP_DEVICE void multiply(float (&sums)[kCount], const Fragment (&a)[kSteps], Panels b) {
  const auto issue = [&] {
    LOCKSTEP_UNROLL
    for (int k = 0; k < kSteps; ++k)
      add_product<kTransposeB>(sums, a[k], kTransposeB ? b.rows(k) : b.columns(k));
  };
  run(issue, sums);
}

/// A barrier after which products see what the block's threads stored in shared memory.
LOCKSTEP_DEVICE void publish() {
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
}

/// A barrier of `threads` threads, after which products see what those stored in shared memory.
/// `barrier` is one of the block's 16.
LOCKSTEP_DEVICE void publish(int barrier, int threads) {
  asm volatile("fence.proxy.async.shared::cta;\nbar.sync %0, %1;" ::"r"(barrier), "r"(threads)
               : "memory");
}

}  // namespace lockstep::wgmma
