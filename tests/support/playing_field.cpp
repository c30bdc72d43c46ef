#include "support/playing_field.hpp"

namespace lockstep::inline support {
namespace {

std::filesystem::path written(const std::filesystem::path& path) {
  write_dataset(path, {{random_series("A", 400, 1)}, {}}, 1);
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
