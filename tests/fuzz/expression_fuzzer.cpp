// Any bytes are either refused by their line, or are features whose stored recipe gives them again.
#include <algorithm>
#include <cmath>

#include "lockstep/core/error.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/features/dataset_writer.hpp"
#include "lockstep/features/evaluator.hpp"
#include "lockstep/features/recipes.hpp"

namespace lockstep {
namespace {

/// Longer ones only take longer.
constexpr std::int64_t kLongestEvaluated = 2000;

Dataset small_market() {
  Market market{.series = {{"A"}, {"B"}}};
  for (int i = 0; i < 120; ++i) {
    const double price = 10 + i % 7;
    market.series[i % 3 / 2].bars.push_back({i / 2 * kHour + i % 3 % 2, price, 20, 5, 12, price});
  }
  return make_dataset("bars", market, 1);
}

void check(const Program& program, const Dataset& data) {
  Recipe recipe;
  std::vector<int> outputs;
  for (const auto& [name, expression, node] : program.features()) {
    recipe.features.push_back({name, expression});
    outputs.push_back(node);
  }
  const Program again = compile(Recipe::from(recipe.text()));
  if (!std::ranges::equal(again.features(), outputs, {}, &Program::Feature::node)) std::abort();
  if (program.warmup() > kLongestEvaluated) return;
  std::vector<float> values(data.rows() * outputs.size());
  Evaluator(program, outputs, data, 1).fill(data.parts(), std::span(values), outputs.size());
  if (std::ranges::any_of(values, [](float value) { return std::isinf(value); })) std::abort();
}

void compile_bytes(std::string bytes) {
  static const Dataset data = small_market();
  Program program;
  try {
    program.define({"own.txt", std::move(bytes)});
    program.check_columns({});
    program.check_symbols(data.symbol_index());
  } catch (const InputError& error) {
    if (!std::string_view(error.what()).starts_with("own.txt, line ")) std::abort();
    return;
  }
  check(program, data);
}

}  // namespace
}  // namespace lockstep

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
  lockstep::compile_bytes({bytes, size});
  return 0;
}
