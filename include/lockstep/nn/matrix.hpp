// The CPU's arithmetic on matrices. A row's result never depends on which other rows are computed.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace lockstep {

/// Row-major floats, with each row padded with zeros to whole cache lines.
class Matrix {
 public:
  static constexpr int kLine = 16;

  Matrix(int rows, int columns);

  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] std::ptrdiff_t stride() const { return stride_; }
  [[nodiscard]] float* row(int index) { return lines_[index * stride_ / kLine].values.data(); }
  [[nodiscard]] const float* row(int index) const {
    return lines_[index * stride_ / kLine].values.data();
  }

 private:
  struct alignas(kLine * sizeof(float)) Line {
    std::array<float, kLine> values{};
  };

  int columns_;
  std::ptrdiff_t stride_;
  std::vector<Line> lines_;
};

/// The first `rows` rows of out = a b, plus `bias` in each row unless it is null.
void multiply(const Matrix& a, const Matrix& b, const float* bias, int rows, Matrix& out);

/// Whether `multiply` rounds a product and its sum once, which depends on the processor.
bool multiply_fuses();

/// out = aᵀ b over their first `rows` rows, followed by one more row: b's column sums.
void multiply_transposed(const Matrix& a, const Matrix& b, int rows, Matrix& out);

void apply_leaky_relu(Matrix& values, int rows);
void differentiate_leaky_relu(const Matrix& activations, int rows, Matrix& deltas);

/// Adds `terms`, as many rows as fill `sums`, in GradientUnits. False if one does not fit.
bool add_fixed_point(const Matrix& terms, std::span<std::int64_t> sums);

}  // namespace lockstep
