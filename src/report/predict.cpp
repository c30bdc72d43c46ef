#include <fmt/ranges.h>

#include <iostream>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/learn/policy.hpp"
#include "lockstep/learn/table_scores.hpp"
#include "lockstep/learn/tree_policy.hpp"
#include "lockstep/report/deploy.hpp"
#include "lockstep/store/archive.hpp"

namespace lockstep {
namespace {

/// One member's view of a symbol's rows, which come in order. It keeps the account that its own
/// orders lead to, unless a position is given.
class Adviser {
 public:
  Adviser(const Snapshot& model, const TrainSettings& trained, const PredictSettings& settings,
          const Tape& tape, const Rules<double>& rules)
      : settings_(settings),
        tape_(tape),
        rules_(rules),
        episode_length_(trained.market.episode_length) {
    if (find_algorithm(trained.algo).is_agent) {
      policy_.emplace(model, trained.market.spread);
    } else {
      const Forest forest = Forest::from(model);
      signals_ = tree_signal(forest, forest.predict(tape.features, available_threads(1)),
                             SignalRule::of(model).smoothing);
      trader_ = follow_signal(signals_, SignalRule::of(model).threshold);
    }
  }

  static std::vector<std::string> titles(bool is_agent, bool with_scores) {
    std::vector<std::string> titles{"equity",     "exposure", is_agent ? "action" : "signal",
                                    "order_type", "target",   "trade"};
    for (int action = 0; is_agent && with_scores && action < kActions; ++action)
      titles.push_back(fmt::format("score_{}", action));
    return titles;
  }

  /// Appends its fields, and returns the exposure that its order leads to if it fills. `step`
  /// counts the rows since the warm-up, during which nothing is traded.
  double advise(std::int64_t row, std::int64_t step, std::string& line) {
    constexpr std::array kTypes{"market", "passive", "ioc"};
    if (step % episode_length_ == 0) account_.equity = 1;
    if (settings_.position) account_ = {.exposure = *settings_.position};
    const int action = policy_ ? policy_->choose(tape_.features_at(row), account_) : 0;
    const Order order = policy_ ? order_of(action) : trader_(row, account_);
    const double trade = order_size(rules_, order, account_.exposure) + 0.0;
    const double position = account_.exposure + trade;
    line += fmt::format(
        ",{},{},{},{},{},{}", account_.equity, account_.exposure, policy_ ? action : signals_[row],
        trade == 0 ? "none" : kTypes.at(rules_.closes_only ? 0 : static_cast<int>(order.type)),
        order.thirds == 0 ? account_.exposure : target_of(rules_, order), trade);
    if (policy_ && settings_.scores) line += fmt::format(",{}", fmt::join(policy_->scores(), ","));
    if (step >= 0) trade_bar(rules_, tape_.moves[row], order, account_);
    if (account_.equity <= kRuin) account_ = {};
    return position;
  }

 private:
  const PredictSettings& settings_;
  const Tape& tape_;
  Rules<double> rules_;
  int episode_length_;
  Account<double> account_;
  std::optional<Policy> policy_;
  std::vector<double> signals_;
  Trader trader_;
};

class Prediction {
 public:
  Prediction(const RunFolder& run, const PredictSettings& settings)
      : settings_(settings),
        model_(run.model()),
        trained_(settings_of(model_.settings)),
        members_(model_.folds.back().members),
        data_(model_.open(World(), settings.data)),
        has_time_(data_.has_time()),
        seen_(model_.seen_in(data_, model_.folds.back())) {
    if (!find_algorithm(trained_.algo).is_agent) forest_ = Forest::mean_of(members_);
    if (!trained_.trades()) return;
    if (data_.prices() == Prices::kNone && !settings.position)
      throw InputError(data_.name() +
                       ": there are no prices to trade at, so --position is required");
    // Only the cost of borrowing depends on the length of a year.
    const double own_year =
        window_of(World(), data_, kAllTimes, trained_.split.bars_per_year).bars_per_year;
    rules_ = make_rules<double>(trained_.market, own_year > 0 ? own_year : HUGE_VAL,
                                data_.prices() == Prices::kCloses);
    for (const Symbol& symbol : data_.symbols()) {
      if (settings.last && symbol.rows.size() <= data_.warmup()) {
        throw InputError(
            fmt::format("{}: too few bars: {} has {}, and the newest needs {} before it",
                        data_.name(), quote(symbol.name), symbol.rows.size(), data_.warmup()));
      }
    }
  }

  void write(std::ostream& out) const {
    out << fmt::format("{}\n", fmt::join(titles(), ","));
    for (int symbol = 0; symbol < std::ssize(data_.symbols()); ++symbol) write_symbol(out, symbol);
  }

 private:
  [[nodiscard]] std::vector<std::string> titles() const {
    std::vector<std::string> all{has_time_ ? "time" : "row", "symbol", "seen"};
    for (int k = 0; forest_ && k < forest_->outputs(); ++k)
      all.push_back(forest_->outputs() > 1 ? fmt::format("prediction_{}", k) : "prediction");
    if (!trained_.trades()) return all;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      for (const std::string& title : Adviser::titles(!forest_, settings_.scores))
        all.push_back(members_.size() > 1 ? fmt::format("{}_{}", title, i + 1) : title);
    }
    all.emplace_back("position");
    return all;
  }

  [[nodiscard]] Tape tape_of(const SymbolRows& source) const {
    if (!trained_.trades()) return {};
    if (data_.prices() != Prices::kNone) return read_tape(data_, source, trained_.market);
    return {source, data_.features(source.rows), std::vector<Move<double>>(source.rows.size())};
  }

  void write_symbol(std::ostream& out, int symbol) const {
    const auto& [name, rows] = data_.symbols()[symbol];
    const Tape tape = tape_of({symbol, rows});
    const std::vector<std::int64_t> times =
        has_time_ ? data_.times(rows) : std::vector<std::int64_t>();
    const std::vector<float> predictions =
        forest_ ? predict_rows(data_, rows, *forest_, available_threads(1)) : std::vector<float>();
    const std::size_t outputs = forest_ ? forest_->outputs() : 0;
    std::vector<Adviser> advisers;
    for (std::size_t i = 0; i < members_.size() && trained_.trades(); ++i)
      advisers.emplace_back(members_[i], trained_, settings_, tape, rules_);
    const std::int64_t first_shown = settings_.last ? rows.size() - 1 : 0;
    for (std::int64_t row = settings_.position ? first_shown : 0; row < rows.size(); ++row) {
      const char* seen = seen_.contains(has_time_ ? times[row] : row) ? "trained" : "unseen";
      std::string line = fmt::format(
          "{},{},{}", has_time_ ? format_time(times[row]) : fmt::to_string(rows.begin + row),
          csv_field(name), row < data_.warmup() ? "warmup" : seen);
      for (const float value : std::span(predictions).subspan(row * outputs, outputs))
        line += fmt::format(",{}", value);
      double position = 0;
      for (Adviser& adviser : advisers)
        position +=
            adviser.advise(row, row - data_.warmup(), line) / static_cast<double>(advisers.size());
      if (row >= first_shown)
        out << line << (advisers.empty() ? "\n" : fmt::format(",{}\n", position));
    }
  }

  const PredictSettings& settings_;
  StoredModel model_;
  TrainSettings trained_;
  const std::vector<Snapshot>& members_;
  Dataset data_;
  bool has_time_;
  Range seen_;
  std::optional<Forest> forest_;
  Rules<double> rules_;
};

}  // namespace

void predict(const RunFolder& run, const PredictSettings& settings) {
  check_replaceable(settings.output);
  const Prediction prediction(run, settings);
  if (!settings.output.empty())
    return write_file(settings.output, [&](std::ostream& out) { prediction.write(out); });
  prediction.write(std::cout);
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
}

}  // namespace lockstep
