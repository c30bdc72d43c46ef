#include <fmt/format.h>
#include <fmt/ranges.h>
#include <iostream>

#include "lockstep/app/commands.hpp"
#include "lockstep/app/output_checks.hpp"
#include "lockstep/app/trading_setup.hpp"
#include "lockstep/core/error.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/eval/accounting.hpp"
#include "lockstep/eval/explanation.hpp"
#include "lockstep/import/holdings.hpp"
#include "lockstep/import/symbol_files.hpp"
#include "lockstep/model/rows.hpp"
#include "lockstep/portfolio/rebalancer.hpp"
#include "lockstep/report/prediction_csv.hpp"

namespace lockstep {
namespace {

/// The rows of `predict`: what the model gives for each, and then what would be traded.
class Prediction {
 public:
  /// `seen` are the times that the models may have been trained on.
  Prediction(const Deployment& deployment, const TrainSettings& trained,
             const PredictSettings& settings, Range seen, bool has_leak)
      : deployment_(deployment),
        data_(deployment.data),
        only_last_(settings.last),
        seen_(seen),
        has_leak_(has_leak) {
    if (trained.algorithm().gives_predictions()) predictor_ = load_predictor(deployment.members);
    const bool is_table =
        trained.learn.label.is_column() && data_.prices() == Prices::kNone && !settings.position;
    const bool is_traded = trained.trades() && !is_table;
    if (is_traded)
      columns_.push_back(
          accounting_of(deployment.market)
              .columns(deployment, {settings.last, settings.position, settings.scores}));
    if (is_traded && settings.last) deployment.check_newest_bars();
    if (settings.explain)
      columns_.push_back(explanation_columns(deployment, is_traded, settings.last));
  }

  void write(std::ostream& out) const {
    out << fmt::format("{}\n", fmt::join(titles(), ","));
    for (int symbol = 0; symbol < std::ssize(data_.symbols()); ++symbol) {
      Range rows = data_.symbols()[symbol].rows;
      if (only_last_) rows.begin = rows.end - 1;
      for (const auto& some : columns_) some->begin_symbol(symbol);
      for (const RowBlock& block : deployment_.blocks_of(symbol, rows)) write_block(out, block);
    }
  }

 private:
  [[nodiscard]] std::vector<std::string> titles() const {
    std::vector<std::string> all{data_.has_time() ? "time" : "row", "symbol", "seen"};
    for (int k = 0; predictor_ && k < predictor_->outputs(); ++k)
      all.push_back(predictor_->outputs() > 1 ? fmt::format("prediction_{}", k) : "prediction");
    for (const auto& some : columns_)
      std::ranges::transform(some->titles(), std::back_inserter(all), csv_field);
    if (has_leak_) all.emplace_back("leak");
    return all;
  }

  void write_block(std::ostream& out, const RowBlock& block) const {
    const auto& [name, all] = data_.symbols()[block.symbol];
    const bool has_time = data_.has_time();
    // With the time before the block, so that every step of time is checked.
    const std::int64_t earlier = block.rows.begin > all.begin ? 1 : 0;
    const SharedArray<std::int64_t> times =
        data_.times({block.rows.begin - earlier, block.rows.end});
    std::vector<std::vector<Field>> rows(block.rows.size());
    for (std::int64_t row = 0; row < block.rows.size(); ++row) {
      const std::int64_t bar = block.rows.begin + row - all.begin;
      const char* seen =
          seen_.contains(has_time ? times[earlier + row] : bar) ? "trained" : "unseen";
      rows[row].emplace_back(bar < data_.warmup() ? "warmup" : seen);
    }
    if (predictor_) {
      for (std::size_t i = 0;
           const float value : predict_rows(data_, block.rows, *predictor_, deployment_.threads))
        rows[i++ / predictor_->outputs()].emplace_back(value);
    }
    for (const auto& some : columns_) some->add_block(block, rows);
    for (std::int64_t row = 0; row < block.rows.size() && has_leak_; ++row)
      rows[row].emplace_back("true");
    for (std::int64_t row = 0; row < block.rows.size(); ++row)
      write_prediction_row(
          out,
          has_time ? format_time(times[earlier + row]) : fmt::to_string(block.rows.begin + row),
          name, rows[row]);
  }

  const Deployment& deployment_;
  const Dataset& data_;
  bool only_last_;
  Range seen_;
  bool has_leak_;              ///< The run has the doubt `leak`, which a last column repeats.
  SharedPredictor predictor_;  ///< Null for a model that gives orders.
  std::vector<std::unique_ptr<PredictionColumns>> columns_;
};

void write_orders_now(std::ostream& out, const Deployment& deployment,
                      const PredictSettings& settings) {
  const Dataset& data = deployment.data;
  if (!settings.cash) throw InputError("--holdings needs --cash, if only 0, to tell the equity");
  if (data.prices() == Prices::kNone)
    throw InputError(data.name() + ": there are no prices to size orders at");
  if (!settings.allow_missing_bars) deployment.check_newest_time_is_whole();
  deployment.check_newest_bars();
  Warnings warnings;
  std::vector<double> shares =
      settings.holdings.empty()
          ? std::vector<double>(data.symbols().size())
          : read_holdings(settings.holdings, data, settings.formats, warnings);
  warn(warnings);
  write_orders(
      out, live_orders(deployment, {deployment, std::move(shares), *settings.cash}, settings.lot),
      settings.lot.has_value());
}

void check_output(const PredictSettings& settings) {
  check_replaceable(settings.output);
  const auto spare = [&](const std::string& input, const char* what) {
    check_spares(settings.output, input, what);
  };
  spare(settings.holdings, "the holdings");
  spare(settings.signals, "the signals");
  spare(settings.bars.reading.universe, "the universe");
  spare(settings.market.costs, "the costs");
  spare(settings.market.cash_rate, "the cash rates");
  spare(settings.market.portfolio.groups, "the groups");
  spare(settings.market.portfolio.optimiser.bounds, "the bounds");
  spare(settings.market.portfolio.benchmark_weights, "the benchmark's weights");
  for (const std::string& path : settings.bars.paths) spare(path, "the bars");
  for (const std::string& path : settings.bars.reading.joins)
    spare(path.substr(path.find('=') + 1), "a joined file");
}

void write_output(const std::string& path, const std::function<void(std::ostream&)>& write) {
  if (!path.empty()) return write_file(path, write);
  write(std::cout);
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
}

bool has_newest_signal(const Deployment& deployment) {
  return std::ranges::any_of(deployment.data.parts(), [&](const SymbolRows& part) {
    return part.symbol != deployment.benchmark && !deployment.is_stale(part.symbol) &&
           !std::isnan(deployment.signals[part.rows.end - 1]);
  });
}

}  // namespace

void predict(const RunFolder& run, const SettingValues& given) {
  const StoredModel model = run.model();
  const StoredModel::Fold& fold = model.folds.back();
  const TrainSettings trained = model.settings_in(fold);
  PredictSettings settings;
  assign_over_run(setting_table(settings), settings.market, trained, given);
  check_output(settings);
  if (settings.explain && !trained.algorithm().gives_predictions())
    throw InputError(
        fmt::format("--explain divides a prediction among its features, and {} gives orders; its "
                    "report has each feature's permutation importance",
                    trained.algo));
  if (settings.places_orders() && !trained.trades())
    throw InputError("this model learnt a plain table, and places no orders");
  const Dataset opened = model.open(settings.data, settings.bars, settings.formats);
  const Dataset data = model.select(opened, fold);
  if (const std::vector<std::string> differences = model.differences_from(opened);
      !differences.empty())
    throw InputError(differences[0]);
  if (given.contains("portfolio") || given.contains("top")) check_portfolio(settings.market, data);
  if (trained.trades()) read_market_files(settings.market, data, settings.formats);
  Deployment deployment(data, settings.market,
                        with_smoothing(fold.members, trained, settings.smoothing),
                        model.first_rebalance());
  deployment.seen = model.seen_in(data, fold);
  warn(unused_in_prediction(settings, given, &trained, data));
  warn_of_leak(model.leak);
  write_output(settings.output, [&](std::ostream& out) {
    if (settings.places_orders()) return write_orders_now(out, deployment, settings);
    Prediction(deployment, trained, settings, model.seen_in(data, fold), !model.leak.empty())
        .write(out);
  });
}

void order_by_signals(const SettingValues& given) {
  PredictSettings settings;
  assign_all(setting_table(settings), given);
  check_output(settings);
  if (!settings.places_orders())
    throw InputError(
        "with signals in place of a run, `predict` gives orders, which need --cash and any "
        "--holdings");
  const Dataset data = SignalSource::open_data(settings.data, settings.bars, settings.formats);
  check_portfolio(settings.market, data);
  if (const std::string& name = settings.market.benchmark;
      !name.empty() && !data.symbol_index().find(name))
    throw InputError(fmt::format("--benchmark: {} has no symbol {}", data.name(), quote(name)));
  read_market_files(settings.market, data, settings.formats);
  warn(unused_in_prediction(settings, given, nullptr, data));
  const SignalSource source{settings.signals, settings.signal, settings.trust_features,
                            settings.smoothing, settings.signal_file};
  LeakCheck leaks;
  SignalFile file = source.read(data, settings.market, settings.formats, leaks);
  Deployment deployment(data, settings.market, std::move(file.signals));
  deployment.seen = file.trained;
  warn(leaks.warnings());
  if (!has_newest_signal(deployment))
    throw InputError(fmt::format("{}: it has no signal for the newest bars, of {}", source.name(),
                                 format_time(deployment.newest_time())));
  write_output(settings.output,
               [&](std::ostream& out) { write_orders_now(out, deployment, settings); });
}

}  // namespace lockstep
