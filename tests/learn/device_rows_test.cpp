// A forecaster learns and predicts the same from rows on its device as from rows that the host
// reads.
#include <gtest/gtest.h>

#include "lockstep/config/settings.hpp"
#include "lockstep/data/split.hpp"
#include "lockstep/features/dataset_writer.hpp"
#include "lockstep/features/recipes.hpp"
#include "lockstep/market/synth.hpp"
#include "lockstep/model/rows.hpp"
#include "support/paths.hpp"

namespace lockstep {
namespace {

using RowsOnDevice = OnEachPath;
LOCKSTEP_ON_EACH_PATH(RowsOnDevice);

Snapshot trained_on(const Backend& backend, const Dataset& data, SettingValues given) {
  given.insert({{"data", "none"}, {"out", "none"}, {"portfolio", "top"}, {"horizon", "2"}});
  const TrainSettings settings =
      resolve_settings({}, given, [&](const std::string&) { return DataTraits::of(data); });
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
  return learner->model();
}

TEST_P(RowsOnDevice, TrainTheSameModelsAndGetTheSamePredictions) {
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
  const Backend backend = open_path();
  Dataset whole = make_dataset("data", market, 1);
  const Dataset on_host = whole.with_features({0, 1, 2, 4, 5});
  ASSERT_TRUE(can_remake_on_device(whole));
  remake_features(whole, "", 1, backend.device.get());
  const Dataset on_device = whole.with_features({0, 1, 2, 4, 5});
  // The wide network's rows go in two pieces.
  for (const SettingValues& given :
       std::vector<SettingValues>{{{"algo", "gbdt"}},
                                  {{"algo", "gbdt"}, {"objective", "multi:softprob"}},
                                  {{"algo", "ridge"}},
                                  {{"algo", "mlp"}, {"hidden", "512"}, {"depth", "1"}},
                                  {{"algo", "blend"}, {"mlp.hidden", "24"}}}) {
    SCOPED_TRACE(testing::PrintToString(given));
    const Snapshot model = trained_on(backend, on_device, given);
    EXPECT_TRUE(model.pack() == trained_on(backend, on_host, given).pack());
    const SharedPredictor predictor = load_predictor(model);
    std::vector<float> expected;
    for (const SymbolRows& part : on_host.parts())
      std::ranges::copy(predict_rows(on_host, part.rows, *predictor, 1),
                        std::back_inserter(expected));
    ASSERT_TRUE(can_predict_on_device(on_device, *predictor));
    EXPECT_TRUE(predict_on_device(on_device, on_device.parts(), *predictor) == expected);
    EXPECT_LT(std::ranges::min(expected), std::ranges::max(expected));
  }
}

}  // namespace
}  // namespace lockstep
