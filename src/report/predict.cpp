#include <fmt/ranges.h>

#include <iostream>

#include "lockstep/config/algorithms.hpp"
#include "lockstep/config/unused.hpp"
#include "lockstep/core/pending_file.hpp"
#include "lockstep/data/timestamp.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/eval/table_scores.hpp"
#include "lockstep/report/deploy.hpp"
#include "lockstep/report/deployment.hpp"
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

std::string advice_fields(const Adviser::Advice& advice) {
  const auto& [account, output, order, trade] = advice;
  return fmt::format(",{},{},{},{},{},{}", account.equity, account.exposure, output,
                     trade == 0 ? "none" : name_of(order.type),
                     order.thirds == 0 ? account.exposure : order.target, trade);
}

/// By row of the data set, where they are not 0: those of a rebalance from cash.
std::map<std::int64_t, double> weights_by_row(const Deployment& deployment, bool newest_only) {
  const TargetWeights targets(deployment, newest_only);
  const Timeline& timeline = targets.sections.timeline();
  const std::vector<double> none(targets.venue.parts.size());
  std::map<std::int64_t, double> weights;
  for (std::int64_t place = newest_only ? std::max<std::int64_t>(timeline.size() - 1, 0) : 0;
       place < timeline.size(); ++place) {
    for (const auto& [part, weight] :
         targets.rebalancer.weights(place, none).value_or(std::vector<Weight>()))
      weights[targets.sections.index_of(
          *std::ranges::lower_bound(timeline.at(place), part, {}, &Timeline::Row::part))] = weight;
  }
  return weights;
}

/// One symbol's seeds, each with its own money.
struct Seeds {
  std::vector<Adviser> advisers;
  Pool pool{std::vector(advisers.size(), 1 / static_cast<double>(advisers.size()))};
};

class Prediction {
 public:
  Prediction(const Deployment& deployment, const PredictSettings& settings)
      : deployment_(deployment),
        settings_(settings),
        data_(deployment.data),
        seen_(deployment.model.seen_in(data_, deployment.fold())) {
    const TrainSettings& trained = deployment.trained;
    if (!find_algorithm(trained.algo).is_agent)
      forest_ = Forest::mean_of(deployment.fold().members);
    const bool has_prices = data_.prices() != Prices::kNone;
    if (!trained.trades() ||
        (trained.learn.boosting.label == "column" && !has_prices && !settings.position))
      return;
    has_one_account_ = trained.market.portfolio.has_one_account();
    keeps_accounts_ = !settings.position && !has_one_account_;
    if (keeps_accounts_ && !has_prices)
      throw InputError(data_.name() +
                       ": there are no prices to trade at, so --position is required");
    if (settings.last) deployment.check_newest_bars();
    advisers_ = deployment.advisers();
    if (has_one_account_) weights_ = weights_by_row(deployment, settings.last);
  }

  void write(std::ostream& out) const {
    out << fmt::format("{}\n", fmt::join(titles(), ","));
    for (int symbol = 0; symbol < std::ssize(data_.symbols()); ++symbol) {
      Range rows = data_.symbols()[symbol].rows;
      if (settings_.last) rows.begin = rows.end - 1;
      Seeds seeds = settings_.last ? catch_up(symbol) : Seeds{advisers_};
      for (const RowBlock& block : deployment_.blocks_of(symbol, rows))
        write_block(out, block, seeds);
    }
  }

 private:
  [[nodiscard]] std::vector<std::string> titles() const {
    std::vector<std::string> all{data_.has_time() ? "time" : "row", "symbol", "seen"};
    for (int k = 0; forest_ && k < forest_->outputs(); ++k)
      all.push_back(forest_->outputs() > 1 ? fmt::format("prediction_{}", k) : "prediction");
    if (has_one_account_) all.insert(all.end(), {"signal", "weight"});
    if (advisers_.empty() || has_one_account_) return all;
    for (std::size_t i = 0; i < advisers_.size(); ++i) {
      for (const std::string& title : advice_titles(!forest_, settings_.scores))
        all.push_back(advisers_.size() > 1 ? fmt::format("{}_{}", title, i + 1) : title);
    }
    all.emplace_back("position");
    if (advisers_.size() > 1) all.emplace_back("exposure");
    return all;
  }

  /// Trades some rows, and shows nothing.
  void replay(int symbol, Range rows, Seeds& seeds) const {
    const std::int64_t count = std::ssize(seeds.advisers);
    for (const RowBlock& block : deployment_.blocks_of(symbol, rows)) {
      const Tape tape = deployment_.tape_of(block);
      std::vector results(count, std::vector<BarResult>(tape.size()));
      parallel_items(deployment_.threads, count, [&](std::int64_t i) {
        Adviser& adviser = seeds.advisers[i];
        adviser.read(tape, deployment_.signal_begins(symbol, block.rows.begin),
                     count > 1 ? 1 : deployment_.threads);
        for (std::int64_t row = 0; row < tape.size(); ++row) {
          adviser.advise(tape, row);
          results[i][row] = adviser.trade(tape, row);
        }
      });
      for (std::int64_t row = 0; row < tape.size(); ++row) {
        for (std::int64_t i = 0; i < count; ++i) seeds.pool.add(i, results[i][row]);
        seeds.pool.close();
      }
    }
  }

  /// The seeds as they stand at a symbol's newest row. An account comes of all its trading, but
  /// soon forgets how it began: a tail of the bars will do, if it ends alike from any position. Its
  /// money does not forget, and that counts beside other seeds, or against volume.
  [[nodiscard]] Seeds catch_up(int symbol) const {
    const Range all = deployment_.traded_rows(symbol);
    const std::int64_t newest = all.end - 1;
    Seeds seeds{advisers_};
    if (!keeps_accounts_ || all.empty()) {
      for (Adviser& adviser : seeds.advisers) deployment_.read_up_to(symbol, newest, adviser);
      return seeds;
    }
    const std::int64_t traded = newest - all.begin;
    const bool forgets = advisers_.size() == 1 && !deployment_.trained.market.capital;
    // The equity is rebased at the start of each episode.
    for (std::int64_t tail = traded % deployment_.terms.episode_length + kFirstTail;
         forgets && 2 * std::ssize(kExposures) * tail < traded; tail *= 4) {
      Adviser start = advisers_[0];
      deployment_.read_up_to(symbol, newest - tail, start);
      Seeds tries{std::vector(kExposures.size(), start)};
      for (int i = 0; Adviser& one : tries.advisers) {
        one.resume({.exposure = kExposures.at(i), .held = i}, traded - tail);
        ++i;
      }
      replay(symbol, {newest - tail, newest}, tries);
      if (std::ranges::all_of(tries.advisers, [&](const Adviser& one) {
            return one.agrees_with(tries.advisers[0]);
          }))
        return {{tries.advisers[0]}};
    }
    replay(symbol, {all.begin, newest}, seeds);
    return seeds;
  }

  [[nodiscard]] std::string weight_fields(const Tape& tape, std::int64_t row, Seeds& seeds) const {
    double sum = 0;
    for (Adviser& adviser : seeds.advisers) sum += adviser.advise(tape, row).output;
    const auto weight = weights_.find(tape.source.rows.begin + row);
    return fmt::format(",{},{}", sum / static_cast<double>(advisers_.size()),
                       weight != weights_.end() ? weight->second : 0);
  }

  /// Of a row that the seeds then trade.
  [[nodiscard]] std::string account_fields(const Tape& tape, std::int64_t row, Seeds& seeds) const {
    const bool is_traded =
        deployment_.traded_rows(tape.source.symbol).contains(tape.source.rows.begin + row);
    // A position that is given asks what the model would do, in the warm-up too.
    const bool is_asked = settings_.position && !settings_.last;
    std::string fields;
    double exposure = 0;
    double position = 0;
    for (std::size_t i = 0; Adviser& adviser : seeds.advisers) {
      if (settings_.position) adviser.resume({.exposure = *settings_.position}, 0);
      Adviser::Advice advice = adviser.advise(tape, row);
      if (!is_traded && !is_asked) advice = {advice.account, advice.output};
      fields += advice_fields(advice);
      if (!forest_ && settings_.scores)
        fields += fmt::format(",{}", fmt::join(adviser.scores(), ","));
      exposure += seeds.pool.share(i) * advice.account.exposure;
      position += seeds.pool.share(i++) * (advice.account.exposure + advice.trade);
    }
    if (is_traded && keeps_accounts_) {
      for (std::size_t i = 0; Adviser& adviser : seeds.advisers)
        seeds.pool.add(i++, adviser.trade(tape, row));
      seeds.pool.close();
    }
    return fields + (advisers_.size() > 1 ? fmt::format(",{},{}", position, exposure)
                                          : fmt::format(",{}", position));
  }

  void write_block(std::ostream& out, const RowBlock& block, Seeds& seeds) const {
    const auto& [name, all] = data_.symbols()[block.symbol];
    const bool has_time = data_.has_time();
    const Tape tape = advisers_.empty() ? Tape() : deployment_.tape_of(block);
    // With the time before the block, so that every step of time is checked.
    const std::int64_t earlier = block.rows.begin > all.begin ? 1 : 0;
    const SharedArray<std::int64_t> times =
        data_.times({block.rows.begin - earlier, block.rows.end});
    const std::vector<float> predictions =
        forest_ ? predict_rows(data_, block.rows, *forest_, deployment_.threads)
                : std::vector<float>();
    const std::size_t outputs = forest_ ? forest_->outputs() : 0;
    for (Adviser& adviser : seeds.advisers)
      adviser.read(tape, deployment_.signal_begins(block.symbol, block.rows.begin),
                   deployment_.threads);
    for (std::int64_t row = 0; row < block.rows.size(); ++row) {
      const std::int64_t place = block.rows.begin + row - all.begin;
      const std::int64_t time = has_time ? times[earlier + row] : place;
      const char* seen = seen_.contains(time) ? "trained" : "unseen";
      std::string line =
          fmt::format("{},{},{}", has_time ? format_time(time) : fmt::to_string(all.begin + place),
                      csv_field(name), place < data_.warmup() ? "warmup" : seen);
      for (const float value : std::span(predictions).subspan(row * outputs, outputs))
        line += fmt::format(",{}", value);
      if (!advisers_.empty())
        line +=
            has_one_account_ ? weight_fields(tape, row, seeds) : account_fields(tape, row, seeds);
      out << line << '\n';
    }
  }

  const Deployment& deployment_;
  const PredictSettings& settings_;
  const Dataset& data_;
  Range seen_;
  std::optional<Forest> forest_;
  std::vector<Adviser> advisers_;  ///< By seed, before any row. A plain table has none.
  bool has_one_account_ = false;
  bool keeps_accounts_ = false;  ///< Positions come of the models' own trading.
  std::map<std::int64_t, double> weights_;
};

}  // namespace

void predict(const RunFolder& run, const PredictSettings& settings) {
  check_replaceable(settings.output);
  const auto spare = [&](const std::string& input, const char* what) {
    if (std::error_code absent; std::filesystem::equivalent(settings.output, input, absent))
      throw InputError(fmt::format("{}: -o would replace {}", settings.output, what));
  };
  spare(settings.holdings, "the holdings");
  spare(settings.bars.reading.universe, "the universe");
  for (const std::string& path : settings.bars.paths) spare(path, "the bars");
  for (const std::string& path : settings.bars.reading.joins)
    spare(path.substr(path.find('=') + 1), "a joined file");
  const Deployment deployment(run, settings);
  warn(unused_in_prediction(settings, deployment.trained));
  const auto write = [&](std::ostream& out) {
    settings.places_orders() ? write_live_orders(deployment, settings, out)
                             : Prediction(deployment, settings).write(out);
  };
  if (!settings.output.empty()) return write_file(settings.output, write);
  write(std::cout);
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
}

}  // namespace lockstep
