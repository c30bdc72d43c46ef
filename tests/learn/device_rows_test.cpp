// A forecaster learns the same from rows on its device as from rows that the host reads.
#include <gtest/gtest.h>

#include "lockstep/config/settings.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/features/dataset_writer.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/market/synth.hpp"
#include "support/paths.hpp"

namespace lockstep {
namespace {

using RowsOnDevice = OnEachPath;
LOCKSTEP_ON_EACH_PATH(RowsOnDevice);

std::vector<std::byte> trained_on(const Backend& backend, const Dataset& whole,
                                  const std::string& algo) {
  const TrainSettings settings = resolve_settings(
      {},
      {{"algo", algo}, {"data", "none"}, {"out", "none"}, {"portfolio", "top"}, {"horizon", "2"}},
      [&](const std::string&) { return DataTraits::of(whole); });
  const Dataset data = whole.with_features({0, 1, 2, 4, 5});
  const Split split = split_dataset(World(), data, {}, {.clock = Clock::kShared})[0];
  const LearnerInputs inputs{backend,         data,           split.training,
                             settings.market, settings.learn, split.validation};
  const std::unique_ptr<Learner> learner =
      settings.algorithm().make(inputs, settings.algorithm().prepare(inputs));
  for (int iteration = 0; iteration < 2; ++iteration) {
    learner->begin_iteration(iteration, 0);
    if (const Device::Work work = learner->recordable_work()) work();
    learner->end_iteration();
  }
  return learner->model().pack();
}

TEST_P(RowsOnDevice, TrainTheSameModels) {
  Market market = synthesise({.bars = 500, .edge = 3, .kind = "factors", .symbols = 20});
  market.extra_names = {};
  for (Series& series : market.series) series.extras = {};
  market.recipe =
      Recipe{.features = {{"smooth", "Mean($close, 5) / $close"},
                          {"holes", "If($close > $open, Std($close, 9), Sqrt(-$close))"},
                          {"mostly_zero", "$close > 1.03 * Ref($close, 1)"},
                          {"unused", "$open"},
                          {"few_values", "IdxMax($high, 4)"},
                          {"constant", "$close * 0"}}};
  const Dataset on_host = make_dataset("data", market, 1);
  const Backend backend = open_path();
  Dataset on_device = on_host;
  ASSERT_TRUE(can_remake_on_device(on_device));
  remake_features(on_device, "", 1, backend.device.get());
  for (const char* algo : {"gbdt", "ridge", "mlp"})
    EXPECT_TRUE(trained_on(backend, on_device, algo) == trained_on(backend, on_host, algo)) << algo;
}

}  // namespace
}  // namespace lockstep
