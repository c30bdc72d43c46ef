#include "lockstep/nn/gram.hpp"

#include <gmock/gmock.h>

#include "support/markets.hpp"
#include "support/paths.hpp"

namespace lockstep {
namespace {

using Gram = OnEachPath;
LOCKSTEP_ON_PATHS(Gram, "cpu", "general");

TEST_P(Gram, IsThePlainSumOfProducts) {
  const Backend backend = open_path();
  GramSum gram(backend, 37);
  const std::size_t stride = gram.stride();
  std::vector<std::int64_t> expected(stride * stride);
  Dice dice(1);
  for (const std::size_t count : {1, 700, 256}) {
    std::vector<float> rows(count * stride);
    for (float& value : rows)
      value = static_cast<float>(dice.below(2 << GramSum::kMostBits) - (1 << GramSum::kMostBits));
    gram.add(rows);
    for (std::size_t at = 0; at < rows.size(); ++at) {
      const std::size_t i = at % stride;
      for (std::size_t j = i; j < stride; ++j)
        expected[i * stride + j] += std::llround(rows[at]) * std::llround(rows[at - i + j]);
    }
  }
  EXPECT_TRUE(gram.totals() == expected);
}

}  // namespace
}  // namespace lockstep
