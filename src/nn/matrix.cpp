// A BLAS would not do here: it picks its kernel, and so its rounding, by the number of rows, and
// Eigen's vector width is fixed when it is compiled. These functions pick AVX2 when they are
// loaded.
#include "lockstep/nn/matrix.hpp"

#include <algorithm>

#include "lockstep/core/shard.hpp"
#include "lockstep/nn/shape.hpp"
#include "lockstep/nn/tasks.hpp"

#if defined(__x86_64__) && !defined(__clang__)
#define LOCKSTEP_VECTORISED [[gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define LOCKSTEP_VECTORISED
#endif

namespace lockstep {
namespace {

using Vector [[gnu::vector_size(32), gnu::may_alias]] = float;
constexpr int kVectorsPerLine = 2;
/// With two vectors a row, the sums of a block fill 12 of AVX2's 16 registers.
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

template <int kRows>
[[gnu::always_inline]] inline void multiply_block(const Product& product, int row, int column) {
  // NOLINTNEXTLINE(*-avoid-c-arrays): std::array drops attributes
  Vector sums[kRows][kVectorsPerLine] = {};
  const float* a = product.a + row * product.a_row;
  const float* b = product.b.row(0) + column;
  const std::ptrdiff_t b_stride = product.b.stride();
  for (int k = 0; k < product.inner; ++k, a += product.a_inner, b += b_stride) {
    const auto* line = reinterpret_cast<const Vector*>(b);
#pragma GCC unroll 6
    for (int i = 0; i < kRows; ++i) {
      sums[i][0] += a[i * product.a_row] * line[0];
      sums[i][1] += a[i * product.a_row] * line[1];
    }
  }
  Vector low = {};
  Vector high = {};
  if (product.bias != nullptr) {
    low = reinterpret_cast<const Vector*>(product.bias + column)[0];
    high = reinterpret_cast<const Vector*>(product.bias + column)[1];
  }
  float* out = product.out.row(row) + column;
  const std::ptrdiff_t out_stride = product.out.stride();
#pragma GCC unroll 6
  for (int i = 0; i < kRows; ++i) {
    auto* line = reinterpret_cast<Vector*>(out + i * out_stride);
    line[0] = sums[i][0] + low;
    line[1] = sums[i][1] + high;
  }
}

/// One row alone, kLines at a time: so many sums hide each other's latency. Its bits are a block's.
template <int kLines>
[[gnu::always_inline]] inline void multiply_lone_row(const Product& product, int column) {
  constexpr int kVectors = kLines * kVectorsPerLine;
  for (; column + (kLines - 1) * Matrix::kLine < product.b.columns();
       column += kLines * Matrix::kLine) {
    Vector sums[kVectors] = {};  // NOLINT(*-avoid-c-arrays)
    const float* b = product.b.row(0) + column;
    for (int k = 0; k < product.inner; ++k, b += product.b.stride()) {
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i)
        sums[i] += product.a[k * product.a_inner] * reinterpret_cast<const Vector*>(b)[i];
    }
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) {
      const Vector bias = product.bias != nullptr
                              ? reinterpret_cast<const Vector*>(product.bias + column)[i]
                              : Vector{};
      reinterpret_cast<Vector*>(product.out.row(0) + column)[i] = sums[i] + bias;
    }
  }
  if constexpr (kLines > 1) multiply_lone_row<kLines - 1>(product, column);
}

/// Blocks of kRows while they fit, then smaller ones.
template <int kRows>
[[gnu::always_inline]] inline void multiply_strip(const Product& product, int row, int rows,
                                                  int column) {
  for (; row + kRows <= rows; row += kRows) multiply_block<kRows>(product, row, column);
  if constexpr (kRows > 1) multiply_strip<kRows - 1>(product, row, rows, column);
}

LOCKSTEP_VECTORISED void multiply_rows(const Product& product, int rows) {
  if (rows == 1) return multiply_lone_row<4>(product, 0);
  for (int column = 0; column < product.b.columns(); column += Matrix::kLine) {
    multiply_strip<kBlockRows>(product, 0, rows, column);
  }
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
