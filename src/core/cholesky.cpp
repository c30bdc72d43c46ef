#include "lockstep/core/cholesky.hpp"

#include <cmath>
#include "lockstep/core/portable.hpp"

namespace lockstep {
namespace {

LOCKSTEP_VECTORISED void subtract_multiple(double factor, const double* terms,
                                           std::span<double> values) {
  for (double& value : values) value -= factor * *terms++;
}

}  // namespace

Cholesky::Cholesky(std::vector<double> matrix, std::size_t size)
    : upper_(std::move(matrix)), size_(size) {
  for (std::size_t i = 0; i < size; ++i) {
    const std::span row = std::span(upper_).subspan(i * size + i, size - i);
    for (std::size_t k = 0; k < i; ++k)
      subtract_multiple(upper_[k * size + i], &upper_[k * size + i], row);
    const double root = std::sqrt(row[0]);
    for (double& value : row) value /= root;
  }
}

void Cholesky::solve(std::span<double> values) const {
  for (std::size_t i = 0; i < size_; ++i) {
    values[i] /= upper_[i * size_ + i];
    subtract_multiple(values[i], upper_.data() + i * size_ + i + 1, values.subspan(i + 1));
  }
  for (std::size_t i = size_; i-- > 0;) {
    for (std::size_t k = i + 1; k < size_; ++k) values[i] -= upper_[i * size_ + k] * values[k];
    values[i] /= upper_[i * size_ + i];
  }
}

}  // namespace lockstep
