#include <fmt/ranges.h>

#include <iostream>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/eval/adviser.hpp"
#include "lockstep/eval/table_scores.hpp"
#include "lockstep/report/deploy.hpp"
#include "lockstep/store/archive.hpp"

namespace lockstep {
namespace {

/// Positions that a model may have held, at some bar in the past.
constexpr std::array kExposures{0.0, -1.0, -0.5, 0.5, 1.0};
constexpr std::int64_t kFirstTail = 256;

std::vector<std::string> advice_titles(bool is_agent, bool with_scores) {
  std::vector<std::string> titles{"equity",     "exposure", is_agent ? "action" : "signal",
                                  "order_type", "target",   "trade"};
  for (int action = 0; is_agent && with_scores && action < kActions; ++action)
    titles.push_back(fmt::format("score_{}", action));
  return titles;
}

std::string advice_fields(const Adviser::Advice& advice, const Rules<double>& rules) {
  constexpr std::array kTypes{"market", "passive", "ioc"};
  const auto& [account, output, order, trade] = advice;
  return fmt::format(
      ",{},{},{},{},{},{}", account.equity, account.exposure, output,
      trade == 0 ? "none" : kTypes.at(rules.closes_only ? 0 : static_cast<int>(order.type)),
      order.thirds == 0 ? account.exposure : target_of(rules, order), trade);
}

class Prediction {
 public:
  Prediction(const RunFolder& run, const PredictSettings& settings)
      : settings_(settings),
        model_(run.model()),
        trained_(settings_of(model_.settings)),
        members_(model_.folds.back().members),
        data_(model_.open(settings.data)),
        has_time_(data_.has_time()),
        seen_(model_.seen_in(data_, model_.folds.back())) {
    if (!find_algorithm(trained_.algo).is_agent) forest_ = Forest::mean_of(members_);
    if (!trained_.trades()) return;
    if (data_.prices() == Prices::kNone && !settings.position)
      throw InputError(data_.name() +
                       ": there are no prices to trade at, so --position is required");
    // Only the cost of borrowing depends on the length of a year.
    const double year = settings.position ? 0 : year_of_bars();
    terms_ = {make_rules<double>(trained_.market, year > 0 ? year : HUGE_VAL,
                                 data_.prices() == Prices::kCloses),
              trained_.market.episode_length};
    for (const Snapshot& member : members_)
      advisers_.emplace_back(member, !forest_, terms_, trained_.market.spread);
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
      for (const std::string& title : advice_titles(!forest_, settings_.scores))
        all.push_back(members_.size() > 1 ? fmt::format("{}_{}", title, i + 1) : title);
    }
    all.emplace_back("position");
    return all;
  }

  [[nodiscard]] double year_of_bars() const {
    return trained_.split.bars_per_year ? *trained_.split.bars_per_year : bars_per_year_of(data_);
  }

  [[nodiscard]] Tape tape_of(RowBlock block) const {
    if (!trained_.trades()) return {};
    if (settings_.position)
      return {block, data_.features(block.rows), std::vector<Move<double>>(block.rows.size())};
    block.ends_part = block.rows.end == data_.symbols()[block.symbol].rows.end;
    return read_tape_block(data_, block, trained_.market);
  }

  [[nodiscard]] std::vector<RowBlock> blocks_of(int symbol, Range rows) const {
    return cut_into_blocks(std::array{SymbolRows{symbol, rows}}, rows_in_a_block(data_));
  }

  /// Takes the advisers through some rows, and shows nothing.
  void replay(int symbol, Range rows, std::span<Adviser> advisers) const {
    const std::int64_t first_step = data_.symbols()[symbol].rows.begin + data_.warmup();
    for (const RowBlock& block : blocks_of(symbol, rows)) {
      const Tape tape = tape_of(block);
      for (Adviser& adviser : advisers) {
        adviser.read(tape, threads_);
        for (std::int64_t row = 0; row < tape.size() && !settings_.position; ++row)
          adviser.advise(tape, row, block.rows.begin + row - first_step);
      }
    }
  }

  /// An adviser as it stands at a symbol's newest row. Its account comes of all its trading, but
  /// soon forgets how it began: a tail of the bars will do, if it ends alike from any position.
  [[nodiscard]] Adviser catch_up(int symbol, const Adviser& fresh) const {
    const Range all = data_.symbols()[symbol].rows;
    const std::int64_t newest = all.end - 1;
    const std::int64_t traded = newest - all.begin - data_.warmup();
    const auto after_signal = [&](std::int64_t row) {
      Adviser adviser = fresh;
      replay(symbol, {std::max(row - fresh.signal_reach(), all.begin), row}, {&adviser, 1});
      return adviser;
    };
    if (settings_.position) return after_signal(newest);
    // The equity is rebased at the start of each episode.
    for (std::int64_t tail = traded % terms_.episode_length + kFirstTail;
         2 * std::ssize(kExposures) * tail < traded; tail *= 4) {
      std::vector tries(kExposures.size(), after_signal(newest - tail));
      for (std::size_t i = 0; i < tries.size(); ++i)
        tries[i].restart({.exposure = kExposures.at(i), .held = static_cast<int>(i)});
      replay(symbol, {newest - tail, newest}, tries);
      if (std::ranges::all_of(tries, [&](const Adviser& one) { return one.agrees_with(tries[0]); }))
        return tries[0];
    }
    Adviser adviser = fresh;
    replay(symbol, {all.begin, newest}, {&adviser, 1});
    return adviser;
  }

  void write_symbol(std::ostream& out, int symbol) const {
    Range rows = data_.symbols()[symbol].rows;
    std::vector<Adviser> advisers = advisers_;
    if (settings_.last) {
      rows.begin = rows.end - 1;
      for (Adviser& adviser : advisers) adviser = catch_up(symbol, adviser);
    }
    for (const RowBlock& block : blocks_of(symbol, rows)) write_block(out, block, advisers);
  }

  void write_block(std::ostream& out, const RowBlock& block, std::span<Adviser> advisers) const {
    const auto& [name, all] = data_.symbols()[block.symbol];
    const Tape tape = tape_of(block);
    // With the time before the block, so that every step of time is checked.
    const std::int64_t earlier = block.rows.begin > all.begin ? 1 : 0;
    const auto times = has_time_ ? data_.times({block.rows.begin - earlier, block.rows.end})
                                 : SharedArray<std::int64_t>();
    const std::vector<float> predictions =
        forest_ ? predict_rows(data_, block.rows, *forest_, threads_) : std::vector<float>();
    const std::size_t outputs = forest_ ? forest_->outputs() : 0;
    for (Adviser& adviser : advisers) adviser.read(tape, threads_);
    for (std::int64_t row = 0; row < block.rows.size(); ++row) {
      const std::int64_t place = block.rows.begin + row - all.begin;
      const std::int64_t time = has_time_ ? times[earlier + row] : place;
      const char* seen = seen_.contains(time) ? "trained" : "unseen";
      std::string line =
          fmt::format("{},{},{}", has_time_ ? format_time(time) : fmt::to_string(all.begin + place),
                      csv_field(name), place < data_.warmup() ? "warmup" : seen);
      for (const float value : std::span(predictions).subspan(row * outputs, outputs))
        line += fmt::format(",{}", value);
      double position = 0;
      for (Adviser& adviser : advisers) {
        if (settings_.position) adviser.restart({.exposure = *settings_.position});
        const Adviser::Advice advice = adviser.advise(tape, row, place - data_.warmup());
        line += advice_fields(advice, terms_.rules);
        if (!forest_ && settings_.scores)
          line += fmt::format(",{}", fmt::join(adviser.scores(), ","));
        position += (advice.account.exposure + advice.trade) / static_cast<double>(advisers.size());
      }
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
  Terms terms_;
  std::vector<Adviser> advisers_;  ///< By member, before any row.
  int threads_ = available_threads(1);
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
