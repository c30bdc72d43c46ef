#include "lockstep/eval/explanation.hpp"

#include <fmt/format.h>
#include <map>
#include <numeric>
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

/// Turns one row's contributions to margins, by [output][feature and base], into those to its
/// signal. The outputs leave their bases one after another, and the features share each one's
/// effect.
void add_to_signal(const Predictor& model, std::span<const double> terms, std::span<double> sums) {
  const std::size_t width = sums.size();
  if (model.loss() == Loss::kSquaredError) {
    std::ranges::transform(sums, terms, sums.begin(), std::plus());
    return;
  }
  std::vector<float> margins(model.outputs());
  for (std::size_t k = 0; k < margins.size(); ++k)
    margins[k] = static_cast<float>(terms[(k + 1) * width - 1]);
  const auto signal_now = [&] {
    std::vector<float> prediction = margins;
    margins_to_prediction(model.loss(), prediction);
    return model.signals(prediction)[0];
  };
  sums.back() += signal_now();
  for (std::size_t k = 0; k < margins.size(); ++k) {
    const std::span own = terms.subspan(k * width, width - 1);
    const double change = std::accumulate(own.begin(), own.end(), 0.0);
    const double before = signal_now();
    margins[k] = static_cast<float>(margins[k] + change);
    const double slope = change != 0 ? (signal_now() - before) / change : 0;
    for (std::size_t i = 0; i < own.size(); ++i) sums[i] += slope * own[i];
  }
}

class ExplanationColumns final : public PredictionColumns {
 public:
  ExplanationColumns(const Deployment& deployment, bool is_traded, bool only_last)
      : deployment_(deployment), is_traded_(is_traded), only_last_(only_last) {
    for (const Snapshot& member : deployment.members)
      groups_[is_traded ? SignalRule::of(member).smoothing : 0].seeds.push_back(
          load_predictor(member));
  }

  [[nodiscard]] std::vector<std::string> titles() const override {
    const Dataset& data = deployment_.data;
    std::vector<std::string> all;
    for (int output = 0; output < outputs(); ++output) {
      const std::string suffix = outputs() > 1 ? fmt::format("_{}", output) : "";
      for (int i = 0; i < data.feature_count(); ++i) {
        const std::string name = data.feature_name(i);
        all.push_back(
            fmt::format("contribution_{}{}{}", name, name == "base" ? "_feature" : "", suffix));
      }
      all.push_back("contribution_base" + suffix);
    }
    return all;
  }

  void begin_symbol(int symbol) override {
    for (auto& [smoothing, group] : groups_) group.latest.assign(width(), 0);
    if (!only_last_) return;
    const Range all = deployment_.data.symbols()[symbol].rows;
    for (const RowBlock& block : deployment_.blocks_of(
             symbol, {std::max(all.end - 1 - signal_reach(groups_.rbegin()->first), all.begin),
                      all.end - 1}))
      add_block(block, {});
  }

  /// With no `rows`, the block only goes into the smoothing.
  void add_block(const RowBlock& block, std::span<std::vector<Field>> rows) override {
    const std::size_t columns = width();
    std::vector<double> sums(block.rows.size() * columns);
    for (auto& [smoothing, group] : groups_) {
      const std::vector<double> terms = explain(group.seeds, block.rows);
      if (deployment_.signal_begins(block.symbol, block.rows.begin))
        std::ranges::fill(group.latest, 0);
      for (std::size_t i = 0; i < terms.size(); ++i) {
        double& latest = group.latest[i % columns];
        sums[i] += latest = smoothing * latest + (1 - smoothing) * terms[i];
      }
    }
    for (std::size_t row = 0; row < rows.size(); ++row)
      std::ranges::copy(std::span(sums).subspan(row * columns, columns),
                        std::back_inserter(rows[row]));
  }

 private:
  /// The seeds that have one smoothing.
  struct SeedGroup {
    std::vector<SharedPredictor> seeds;
    std::vector<double> latest;  ///< Their smoothed contributions in the row before.
  };

  [[nodiscard]] int outputs() const {
    return is_traded_ ? 1 : groups_.begin()->second.seeds[0]->outputs();
  }
  [[nodiscard]] std::size_t width() const {
    return std::size_t{1} * outputs() * (deployment_.data.feature_count() + 1);
  }

  /// These seeds' part of the mean of all, by [row][column], before any smoothing.
  [[nodiscard]] std::vector<double> explain(std::span<const SharedPredictor> seeds,
                                            Range rows) const {
    const std::size_t columns = width();
    std::vector<double> sums(rows.size() * columns);
    parallel_blocks(deployment_.threads, rows.size(), [&](int, Range own) {
      if (own.empty()) return;
      const SharedArray<float> features =
          deployment_.data.features({rows.begin + own.begin, rows.begin + own.end});
      for (const SharedPredictor& seed : seeds) {
        const std::vector<double> terms = seed->contributions(features);
        const std::size_t each = terms.size() / own.size();
        for (std::int64_t row = 0; row < own.size(); ++row) {
          const std::span from = std::span(terms).subspan(row * each, each);
          const std::span to = std::span(sums).subspan((own.begin + row) * columns, columns);
          if (is_traded_) add_to_signal(*seed, from, to);
          if (!is_traded_) std::ranges::transform(to, from, to.begin(), std::plus());
        }
      }
    });
    for (double& sum : sums) sum /= static_cast<double>(deployment_.members.size());
    return sums;
  }

  const Deployment& deployment_;
  bool is_traded_;
  bool only_last_;
  std::map<double, SeedGroup> groups_;  ///< By smoothing.
};

}  // namespace

std::unique_ptr<PredictionColumns> explanation_columns(const Deployment& deployment, bool is_traded,
                                                       bool only_last) {
  return std::make_unique<ExplanationColumns>(deployment, is_traded, only_last);
}

std::vector<double> explain_signal(const Dataset& data, int symbol, std::int64_t row,
                                   std::span<const Snapshot> seeds) {
  constexpr double kWeightLeftOut = 0.01;
  const std::int64_t first = std::min(data.symbols()[symbol].rows.begin + data.warmup(), row);
  std::vector<double> sums(data.feature_count());
  for (const Snapshot& seed : seeds) {
    const SharedPredictor model = load_predictor(seed);
    const double smoothing = SignalRule::of(seed).smoothing;
    double kept = 1;
    for (std::int64_t own = row; own >= first && kept > kWeightLeftOut; --own) {
      std::vector<double> terms(sums.size() + 1);
      add_to_signal(*model, model->contributions(data.features({own, own + 1})), terms);
      for (std::size_t i = 0; i < sums.size(); ++i)
        sums[i] += kept * (1 - smoothing) * terms[i] / static_cast<double>(seeds.size());
      kept *= smoothing;
    }
  }
  return sums;
}

}  // namespace lockstep
