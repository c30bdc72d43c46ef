#include "support/playing_field.hpp"

namespace lockstep::inline support {
namespace {

std::filesystem::path written(const std::filesystem::path& path) {
  Series series = random_series("A", 400, 1);
  // Every seventh bar is locked, in turn above the close before and below it.
  double level = 1;
  for (std::size_t i = 1; i < series.bars.size(); ++i) {
    Bar& bar = series.bars[i];
    if (i % 7 == 0) level = series.bars[i - 1].close * (i % 2 == 0 ? 1.05 : 0.95) / bar.close;
    for (double* price : {&bar.open, &bar.high, &bar.low, &bar.close}) *price *= level;
    if (i % 7 == 0) bar.open = bar.high = bar.low = bar.close;
  }
  write_dataset(path, {{series}, {}}, 1);
  return path;
}

}  // namespace

PlayingField::PlayingField(Backend opened, MarketSettings market_settings, LearnSettings learn)
    : backend(std::move(opened)),
      data(written(scratch / "data.h5")),
      rules(std::move(market_settings)),
      settings(std::move(learn)) {
  market.normalisation().apply(normalised);
}

std::vector<double> PlayingField::input_of(const Observation& state) const {
  std::vector<double> input =
      widened(std::span(normalised).subspan(std::size_t{kFeatures} * state.position, kFeatures));
  input.insert(input.end(), {state.equity - 1, state.exposure, rules.spread});
  return input;
}

Outcome<double> PlayingField::trade(int position, int action, Account<double>& account) const {
  return trade_bar(make_rules<double>(rules, data), tape.moves[position], order_of(action),
                   account);
}

}  // namespace lockstep::inline support
