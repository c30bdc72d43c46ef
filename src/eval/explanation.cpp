#include "lockstep/eval/explanation.hpp"

#include <fmt/format.h>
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
      : deployment_(deployment),
        is_traded_(is_traded),
        only_last_(only_last),
        smoothing_(is_traded ? SignalRule::of(deployment.members[0]).smoothing : 0) {
    for (const Snapshot& member : deployment.members) seeds_.push_back(load_predictor(member));
    latest_.resize(std::size_t{1} * outputs() * (seeds_[0]->features() + 1));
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
    std::ranges::fill(latest_, 0);
    if (!only_last_) return;
    const Range all = deployment_.data.symbols()[symbol].rows;
    for (const RowBlock& block : deployment_.blocks_of(
             symbol, {std::max(all.end - 1 - signal_reach(smoothing_), all.begin), all.end - 1}))
      add_block(block, {});
  }

  /// With no `rows`, the block only goes into the smoothing.
  void add_block(const RowBlock& block, std::span<std::vector<Field>> rows) override {
    const std::vector<double> terms = explain(block.rows);
    if (deployment_.signal_begins(block.symbol, block.rows.begin)) std::ranges::fill(latest_, 0);
    for (std::int64_t row = 0; row < block.rows.size(); ++row) {
      for (std::size_t i = 0; i < latest_.size(); ++i)
        latest_[i] = smoothing_ * latest_[i] + (1 - smoothing_) * terms[row * latest_.size() + i];
      if (!rows.empty()) rows[row].insert(rows[row].end(), latest_.begin(), latest_.end());
    }
  }

 private:
  [[nodiscard]] int outputs() const { return is_traded_ ? 1 : seeds_[0]->outputs(); }

  /// By [row][column], before any smoothing.
  [[nodiscard]] std::vector<double> explain(Range rows) const {
    const std::size_t width = latest_.size();
    std::vector<double> sums(rows.size() * width);
    parallel_blocks(deployment_.threads, rows.size(), [&](int, Range own) {
      if (own.empty()) return;
      const SharedArray<float> features =
          deployment_.data.features({rows.begin + own.begin, rows.begin + own.end});
      for (const SharedPredictor& seed : seeds_) {
        const std::vector<double> terms = seed->contributions(features);
        const std::size_t each = terms.size() / own.size();
        for (std::int64_t row = 0; row < own.size(); ++row) {
          const std::span from = std::span(terms).subspan(row * each, each);
          const std::span to = std::span(sums).subspan((own.begin + row) * width, width);
          if (is_traded_) add_to_signal(*seed, from, to);
          if (!is_traded_) std::ranges::transform(to, from, to.begin(), std::plus());
        }
      }
    });
    for (double& sum : sums) sum /= static_cast<double>(seeds_.size());
    return sums;
  }

  const Deployment& deployment_;
  bool is_traded_;
  bool only_last_;
  double smoothing_;
  std::vector<SharedPredictor> seeds_;
  std::vector<double> latest_;  ///< The smoothed contributions of the row before.
};

}  // namespace

std::unique_ptr<PredictionColumns> explanation_columns(const Deployment& deployment, bool is_traded,
                                                       bool only_last) {
  return std::make_unique<ExplanationColumns>(deployment, is_traded, only_last);
}

}  // namespace lockstep
