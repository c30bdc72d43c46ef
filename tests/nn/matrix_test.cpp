#include "lockstep/nn/matrix.hpp"

#include <gmock/gmock.h>

#include "lockstep/nn/tasks.hpp"
#include "support/markets.hpp"

namespace lockstep {
namespace {

Matrix random_matrix(int rows, int columns, Dice& dice) {
  Matrix matrix(rows, columns);
  for (int row = 0; row < rows; ++row)
    std::generate_n(matrix.row(row), columns, [&] { return dice.normal_float(); });
  return matrix;
}

TEST(Matrix, ProductsAgreeWithFloat64AtAnySize) {
  Dice dice(3);
  for (const auto& [rows, inner, columns] :
       {std::tuple{1, 54, 128}, {13, 7, 45}, {128, 33, 1}, {7, 128, 70}}) {
    const Matrix a = random_matrix(rows, inner, dice);
    const Matrix b = random_matrix(inner + 1, columns, dice);
    Matrix product(rows, columns);
    multiply(a, b, b.row(inner), rows, product);
    Matrix back(inner + 1, columns);
    multiply_transposed(a, product, rows, back);
    for (int column = 0; column < columns; ++column) {
      std::vector<double> sums(inner + 1);
      for (int row = 0; row < rows; ++row) {
        double expected = b.row(inner)[column];
        for (int k = 0; k < inner; ++k) expected += double{a.row(row)[k]} * b.row(k)[column];
        ASSERT_NEAR(product.row(row)[column], expected, 1e-4);
        for (int k = 0; k <= inner; ++k) sums[k] += (k < inner ? a.row(row)[k] : 1) * expected;
      }
      for (int k = 0; k <= inner; ++k) ASSERT_NEAR(back.row(k)[column], sums[k], 1e-3);
    }
  }
}

TEST(Matrix, ARowsBitsDoNotDependOnTheOtherRows) {
  Dice dice(4);
  const Matrix a = random_matrix(29, 54, dice);
  const Matrix b = random_matrix(54, 128, dice);
  Matrix all(29, 128);
  multiply(a, b, nullptr, 29, all);
  for (const int rows : {1, 2, 5, 6, 17}) {
    Matrix some(rows, 128);
    multiply(a, b, nullptr, rows, some);
    EXPECT_TRUE(std::equal(some.row(rows - 1), some.row(rows - 1) + 128, all.row(rows - 1)))
        << rows;
  }
}

TEST(Matrix, FixedPointSumsReportWhatDoesNotFit) {
  Matrix terms(1, 2);
  std::vector<std::int64_t> sums{1, 0};
  terms.row(0)[0] = 0.5;
  terms.row(0)[1] = -0x1p-28;
  EXPECT_TRUE(add_fixed_point(terms, sums));
  EXPECT_THAT(sums, testing::ElementsAre((1 << 27) + 1, -1));
  for (const float misfit : {NAN, HUGE_VALF, 1e9F}) {
    terms.row(0)[1] = misfit;
    EXPECT_FALSE(add_fixed_point(terms, sums)) << misfit;
  }
}

}  // namespace
}  // namespace lockstep
