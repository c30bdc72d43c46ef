#pragma once

#include <span>
#include <vector>

namespace lockstep {

/// A symmetric, positive definite matrix, factored so as to solve systems with it. Unlike a
/// library's, its sums are taken in one order, and so have the same bits on every processor.
class Cholesky {
 public:
  /// Factors `matrix`, which has `size` rows of `size` values. Only its upper triangle is read.
  Cholesky(std::vector<double> matrix, std::size_t size);

  /// Replaces the right-hand side with the solution.
  void solve(std::span<double> values) const;

 private:
  std::vector<double> upper_;  ///< The factor U of the matrix UᵀU, row by row.
  std::size_t size_;
};

}  // namespace lockstep
