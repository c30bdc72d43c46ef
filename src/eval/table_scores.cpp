#include "lockstep/eval/table_scores.hpp"

#include <numeric>

namespace lockstep {
namespace {

/// The floor on a probability, as in XGBoost, so that one confident miss does not make the log loss
/// infinite.
constexpr double kLeastChance = 1e-16;

double surprise(double chance) { return -std::log(std::max(chance, kLeastChance)); }

/// The chance that a positive row ranks above a negative one, ties counting half.
template <class Weight>
std::optional<double> area_under_curve(std::span<const float> chances,
                                       std::span<const float> labels, Weight weight) {
  std::vector<std::size_t> order(labels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t row) { return chances[row]; });
  double area = 0;
  double negatives = 0;
  double positives = 0;
  for (auto row = order.begin(); row != order.end();) {
    const double negatives_before = negatives;
    double tied = 0;
    for (const float chance = chances[*row]; row != order.end() && chances[*row] == chance; ++row) {
      tied += weight(*row) * labels[*row];
      negatives += weight(*row) * (1 - labels[*row]);
    }
    area += tied * (negatives_before + negatives) / 2;
    positives += tied;
  }
  return positives * negatives > 0 ? std::optional(area / (positives * negatives)) : std::nullopt;
}

}  // namespace

void Answers::append(const Answers& later) {
  loss = later.loss;
  for (const auto part : {&Answers::predictions, &Answers::labels, &Answers::weights})
    std::ranges::copy(later.*part, std::back_inserter(this->*part));
}

Metrics Answers::scores() const {
  if (labels.empty()) return {};
  const std::size_t outputs = predictions.size() / labels.size();
  const auto weight = [&](std::size_t row) -> double { return weights.empty() ? 1 : weights[row]; };
  const auto mean = [&](auto term) {
    double sum = 0;
    double total = 0;
    for (std::size_t row = 0; row < labels.size(); ++row) {
      sum += weight(row) *
             term(std::span(predictions).subspan(row * outputs, outputs), double{labels[row]});
      total += weight(row);
    }
    return total > 0 ? sum / total : 0;
  };
  if (loss == Loss::kSquaredError) {
    return {
        {"rmse", std::sqrt(mean([](auto p, double label) { return std::pow(p[0] - label, 2); }))}};
  }
  if (loss == Loss::kSoftmax) {
    return {{"log_loss",
             mean([](auto p, double label) { return surprise(p[static_cast<int>(label)]); })},
            {"accuracy", mean([](auto p, double label) {
               return std::ranges::max_element(p) - p.begin() == static_cast<int>(label);
             })}};
  }
  Metrics scores{
      {"log_loss", mean([](auto p, double label) {
         return label * surprise(p[0]) + (1 - label) * surprise(1.0 - p[0]);
       })},
      {"accuracy", mean([](auto p, double label) { return p[0] > 0.5 ? label : 1 - label; })}};
  if (const auto area = area_under_curve(predictions, labels, weight))
    scores.emplace_back("auc", *area);
  return scores;
}

void check_table(const Dataset& data, const Window& window, const Predictor& model) {
  for (const SymbolRows& part : window.parts()) {
    read_column_labels(data, part.rows, model.loss(), model.outputs());
    if (!model.categorical_columns().empty()) predict_rows(data, part.rows, model, 1);
    if (data.has_weights()) std::ignore = data.weights(part.rows);
  }
}

Answers answer_table(const Dataset& data, const Window& window, const Predictor& model,
                     int threads) {
  Answers answers{model.loss()};
  for (const auto& [symbol, rows] : window.parts()) {
    const std::vector<float> predictions = predict_rows(data, rows, model, threads);
    const SharedArray<float> labels = read_column_labels(data, rows, model.loss(), model.outputs());
    const SharedArray<float> weights = data.weights(rows);
    const SharedArray<std::byte> eligible = data.eligible(rows);
    for (std::size_t row = 0; row < labels.size(); ++row) {
      if (std::isnan(labels[row]) || (!eligible.empty() && eligible[row] == std::byte{0})) continue;
      std::copy_n(&predictions[row * model.outputs()], model.outputs(),
                  std::back_inserter(answers.predictions));
      answers.labels.push_back(labels[row]);
      if (!weights.empty()) answers.weights.push_back(weights[row]);
    }
  }
  return answers;
}

}  // namespace lockstep
