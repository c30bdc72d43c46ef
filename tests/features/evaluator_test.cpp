// Properties that hold for any expression, tried on random ones.
#include "lockstep/features/evaluator.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include <set>
#include "lockstep/data/timestamp.hpp"
#include "lockstep/features/device_evaluator.hpp"
#include "lockstep/features/recipes.hpp"
#include "support/markets.hpp"
#include "support/paths.hpp"

namespace lockstep {
namespace {

constexpr int kExpressions = 150;

/// From the tables of operators, so that a new one is tried too.
std::string random_expression(Dice& dice, int depth) {
  constexpr std::array kLeaves{"$open",   "$high", "$low", "$close",
                               "$volume", "$vwap", "$own", "Builtin('band_8')"};
  if (depth == 0) return kLeaves.at(dice.below(kLeaves.size()));
  const std::span<const Operator> table = dice.below(2) == 0 ? row_operators() : window_operators();
  const Operator& called = table[dice.below(static_cast<int>(table.size()))];
  if (called.kind == Operator::kColumn || called.kind == Operator::kBuiltin)
    return random_expression(dice, depth);
  std::string arguments;
  for (const char letter : called.arguments) {
    arguments += arguments.empty() ? "" : ", ";
    arguments += letter == 'n'   ? std::to_string(4 + dice.below(called.name == "EMA" ? 2 : 30))
                 : letter == 'q' ? "0.37"
                 : letter == 's' ? "'B'"
                                 : random_expression(dice, dice.below(2) == 0 ? depth - 1 : 0);
  }
  return fmt::format("{}({})", called.name, arguments);
}

/// Long enough for several blocks. Its own column has ties and holes.
Market random_market(std::uint64_t seed) {
  Dice dice(seed);
  Market market{.series = {random_series("A", 2600, seed), random_series("B", 2300, seed + 1, 200),
                           random_series("C", 1500, seed + 2, 900)},
                .column_names = {"own"},
                .recipe = Recipe()};
  for (Series& series : market.series) {
    series.group = series.symbol == "B" ? "lone" : "pair";
    std::vector<double>& own = series.columns.emplace_back();
    while (own.size() < series.bars.size()) own.push_back(dice.below(9) == 0 ? NAN : dice.below(5));
  }
  for (int i = 0; i < kExpressions; ++i)
    market.recipe->features.push_back({fmt::format("f{}", i), random_expression(dice, 4)});
  return market;
}

struct Values {
  explicit Values(const Market& market, int threads = 1,
                  std::size_t bytes = Evaluator::kBytesAcross)
      : program(compile(market.recipe.value_or(Recipe()))),
        data(make_dataset("data", market, 1)),
        all(data.rows() * kExpressions) {
    std::vector<int> outputs;
    for (const Program::Feature& feature : program.features()) outputs.push_back(feature.node);
    Evaluator(program, outputs, data, threads, bytes)
        .fill(data.parts(), std::span(all), kExpressions);
  }

  /// The bits, in double precision, of the bars from `begin` to before `end`.
  [[nodiscard]] std::vector<std::uint64_t> between(int feature, std::int64_t begin,
                                                   std::int64_t end) const {
    std::vector<std::uint64_t> bits;
    for (const Symbol& symbol : data.symbols()) {
      for (std::int64_t row = symbol.rows.begin;
           const std::int64_t time : data.times(symbol.rows)) {
        const double value = all[row++ * kExpressions + feature];
        if (time >= begin && time < end) bits.push_back(std::bit_cast<std::uint64_t>(value));
      }
    }
    return bits;
  }

  void expect_same(const Values& other, std::int64_t begin, std::int64_t end) const {
    for (int i = 0; i < kExpressions; ++i)
      EXPECT_TRUE(between(i, begin, end) == other.between(i, begin, end))
          << program.features()[i].expression;
  }

  Program program;
  Dataset data;
  std::vector<double> all;
};

using DeviceEvaluator = OnEachPath;
LOCKSTEP_ON_PATHS(DeviceEvaluator, "cpu", "general");

TEST_P(DeviceEvaluator, GivesTheHostsBits) {
  const Backend backend = open_path();
  for (const int seed : {1, 2, 3}) {
    const Values host(random_market(seed));
    ASSERT_TRUE(suits_device(host.program));
    const SharedArray<float> found = evaluate_on_device(host.program, host.data, *backend.device, 2)
                                         ->read({0, host.data.rows()});
    Dataset remade = host.data;
    remake_features(remade, "", 1);
    const SharedArray<float> expected = remade.unchecked_features({0, host.data.rows()});
    std::set<std::string> wrong;
    for (std::size_t i = 0; i < found.size(); ++i) {
      if (std::bit_cast<std::uint32_t>(found[i]) != std::bit_cast<std::uint32_t>(expected[i]))
        wrong.insert(host.program.features()[i % kExpressions].expression);
    }
    EXPECT_EQ(wrong, std::set<std::string>());
  }
}

class AnyExpression : public testing::TestWithParam<int> {
 protected:
  Market market = random_market(GetParam());
  const Values whole{market};
  const std::int64_t middle = market.series[2].bars[900 + GetParam()].time;
};

TEST_P(AnyExpression, SeesNoLaterBarOfAnySymbol) {
  Dice dice(GetParam());
  for (Series& series : market.series) {
    for (std::size_t i = 0; i < series.bars.size(); ++i) {
      Bar& bar = series.bars[i];
      const double scale = bar.time < middle ? 1 : std::exp(dice.normal());
      for (double* value :
           {&bar.open, &bar.high, &bar.low, &bar.close, &bar.volume, &series.columns[0][i]})
        *value *= scale;
    }
  }
  market.series[1].bars.resize(2000);
  market.series[1].columns[0].resize(2000);
  const Values changed(market);
  whole.expect_same(changed, kAllTimes.begin, middle);
  int moved = 0;
  for (int i = 0; i < kExpressions; ++i)
    moved += whole.between(i, middle, middle + kHour) != changed.between(i, middle, middle + kHour);
  EXPECT_GT(moved, kExpressions / 4);
}

TEST_P(AnyExpression, NeedsNoHistoryBeyondItsReach) {
  for (Series& series : market.series) {
    const auto first = std::ranges::lower_bound(series.bars, middle, {}, &Bar::time);
    const std::int64_t dropped = first - series.bars.begin() - whole.program.warmup();
    ASSERT_GT(dropped, 0);
    series.bars.erase(series.bars.begin(), series.bars.begin() + dropped);
    series.columns[0].erase(series.columns[0].begin(), series.columns[0].begin() + dropped);
  }
  whole.expect_same(Values(market), middle, kAllTimes.end);
}

TEST_P(AnyExpression, HasTheSameBitsOnAnyThreadsAndThroughATemporaryFile) {
  whole.expect_same(Values(market, 3, 1), kAllTimes.begin, kAllTimes.end);
  EXPECT_TRUE(std::ranges::none_of(whole.all, [](double value) { return std::isinf(value); }));
}

TEST_P(AnyExpression, IsTheSameAloneAsAmongOthers) {
  for (int i = 0; i < kExpressions; ++i) {
    Program alone;
    const int node =
        alone.add({"", whole.program.features()[i].expression}, Program::Future::kRefused);
    // Only the last rows of one symbol, so that exactly its own reach is read.
    const Range rows{whole.data.rows() - 37, whole.data.rows()};
    std::vector<double> own(rows.size());
    Evaluator(alone, {node}, whole.data, 1)
        .fill(std::array{SymbolRows{2, rows}}, std::span(own), 1);
    for (std::int64_t row = rows.begin; row < rows.end; ++row)
      ASSERT_EQ(std::bit_cast<std::uint64_t>(own[row - rows.begin]),
                std::bit_cast<std::uint64_t>(whole.all[row * kExpressions + i]))
          << whole.program.features()[i].expression;
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, AnyExpression, testing::Values(10, 20, 30));

}  // namespace
}  // namespace lockstep
