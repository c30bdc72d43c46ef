// A BLAS would not do here: it picks its kernel, and so its rounding, by the number of rows, and
// Eigen's vector width is fixed when it is compiled. These functions pick AVX-512 or AVX2 when they
// run, and under GCC either gives the same bits.
#include "lockstep/nn/matrix.hpp"

#include <algorithm>

#include "lockstep/core/portable.hpp"
#include "lockstep/core/shard.hpp"
#include "lockstep/nn/shape.hpp"
#include "lockstep/nn/tasks.hpp"

namespace lockstep {
namespace {

/// The sums of a block of this many rows fill 12 of AVX2's 16 registers, or 24 of AVX-512's 32.
constexpr int kBlockRows = 6;

/// out = a b + bias, where a(i, k) lies at a[i * a_row + k * a_inner].
struct Product {
  const float* a;
  std::ptrdiff_t a_row;
  std::ptrdiff_t a_inner;
  int inner;
  const Matrix& b;
  const float* bias;
  Matrix& out;
};

template <int kFloats>
struct Registers {
  using Vector [[gnu::vector_size(kFloats * sizeof(float)), gnu::may_alias]] = float;
};

/// Multiplies one block of kRows rows by kLines cache lines, in vectors of kFloats.
template <int kFloats, int kRows, int kLines>
[[gnu::always_inline]] inline void multiply_block(const Product& product, int row, int column) {
  using Vector = Registers<kFloats>::Vector;
  constexpr int kVectors = kLines * Matrix::kLine / kFloats;
  Vector sums[kRows * kVectors] = {};  // NOLINT(*-avoid-c-arrays): std::array drops attributes
  const float* a = product.a + row * product.a_row;
  const float* b = product.b.row(0) + column;
  const std::ptrdiff_t b_stride = product.b.stride();
  for (int k = 0; k < product.inner; ++k, a += product.a_inner, b += b_stride) {
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i)
      sums[i] += a[i / kVectors * product.a_row] * reinterpret_cast<const Vector*>(b)[i % kVectors];
  }
  const float* bias = product.bias;
  float* out = product.out.row(row) + column;
  const std::ptrdiff_t out_stride = product.out.stride();
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kVectors; ++i) {
    reinterpret_cast<Vector*>(out + i / kVectors * out_stride)[i % kVectors] =
        sums[i] +
        (bias != nullptr ? reinterpret_cast<const Vector*>(bias + column)[i % kVectors] : Vector{});
  }
}

/// Multiplies a strip in blocks of kRows while they fit, and then in smaller ones.
template <int kFloats, int kRows, int kLines>
[[gnu::always_inline]] inline void multiply_strip(const Product& product, int row, int rows,
                                                  int column) {
  for (; row + kRows <= rows; row += kRows)
    multiply_block<kFloats, kRows, kLines>(product, row, column);
  if constexpr (kRows > 1) multiply_strip<kFloats, kRows / 2, kLines>(product, row, rows, column);
}

/// Multiplies in strips of kLines while they fit, and then in narrower ones.
template <int kFloats, int kRows, int kLines>
[[gnu::always_inline]] inline void multiply_strips(const Product& product, int rows,
                                                   int column = 0) {
  for (; column + (kLines - 1) * Matrix::kLine < product.b.columns();
       column += kLines * Matrix::kLine) {
    multiply_strip<kFloats, kRows, kLines>(product, 0, rows, column);
  }
  if constexpr (kLines > 1) multiply_strips<kFloats, kRows, kLines - 1>(product, rows, column);
}

/// A lone row takes more columns at once, so that its sums hide each other's latency.
LOCKSTEP_VECTORISED void multiply_narrow(const Product& product, int rows) {
  if (rows == 1) return multiply_strips<8, 1, 4>(product, rows);
  multiply_strips<8, kBlockRows, 1>(product, rows);
}

#ifdef __x86_64__
[[gnu::target("avx512f")]] void multiply_wide(const Product& product, int rows) {
  multiply_strips<16, kBlockRows, 4>(product, rows);
}
#endif

void multiply_rows(const Product& product, int rows) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return multiply_wide(product, rows);
#endif
  multiply_narrow(product, rows);
}

}  // namespace

// An odd number of lines in a row spreads a column of the matrix over all the cache's sets.
Matrix::Matrix(int rows, int columns)
    : columns_(columns),
      stride_(std::ptrdiff_t{divide_up(columns, kLine) | 1} * kLine),
      lines_(rows * stride_ / kLine) {}

void multiply(const Matrix& a, const Matrix& b, const float* bias, int rows, Matrix& out) {
  multiply_rows({a.row(0), a.stride(), 1, a.columns(), b, bias, out}, rows);
}

// The second product's last bit is left over only if it was not rounded by itself.
bool multiply_fuses() {
  Matrix a(1, 2);
  Matrix b(2, 1);
  Matrix out(1, 1);
  a.row(0)[0] = -1;
  b.row(0)[0] = 1 + 0x1p-11F;
  a.row(0)[1] = b.row(1)[0] = 1 + 0x1p-12F;
  multiply(a, b, nullptr, 1, out);
  return out.row(0)[0] != 0;
}

LOCKSTEP_VECTORISED void multiply_transposed(const Matrix& a, const Matrix& b, int rows,
                                             Matrix& out) {
  multiply_rows({a.row(0), 1, a.stride(), rows, b, nullptr, out}, a.columns());
  const int columns = b.columns();
  float* sums = out.row(a.columns());
  std::fill_n(sums, columns, 0.F);
  for (int row = 0; row < rows; ++row) {
    const float* terms = b.row(row);
    for (int column = 0; column < columns; ++column) sums[column] += terms[column];
  }
}

LOCKSTEP_VECTORISED void apply_leaky_relu(Matrix& values, int rows) {
  for (float& value : std::span(values.row(0), rows * values.stride())) {
    const float leaked = value * kLeakySlope;
    value = value > leaked ? value : leaked;
  }
}

LOCKSTEP_VECTORISED void differentiate_leaky_relu(const Matrix& activations, int rows,
                                                  Matrix& deltas) {
  const float* activation = activations.row(0);
  for (float& delta : std::span(deltas.row(0), rows * deltas.stride())) {
    delta *= *activation++ < 0 ? kLeakySlope : 1;
  }
}

LOCKSTEP_VECTORISED bool add_fixed_point(const Matrix& terms, std::span<std::int64_t> sums) {
  const int columns = terms.columns();
  int misfits = 0;
  for (int row = 0; !sums.empty(); ++row, sums = sums.subspan(columns)) {
    const float* values = terms.row(row);
    for (int column = 0; column < columns; ++column) {
      const bool fits = GradientUnits::fits(values[column]);
      misfits += fits ? 0 : 1;
      sums[column] += GradientUnits::quantise(fits ? values[column] : 0);
    }
  }
  return misfits == 0;
}

}  // namespace lockstep
