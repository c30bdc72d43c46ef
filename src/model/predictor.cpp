#include "lockstep/model/predictor.hpp"

#include <algorithm>

#include "lockstep/core/error.hpp"
#include "lockstep/model/ensemble_predictor.hpp"
#include "lockstep/model/forest_predictor.hpp"
#include "lockstep/model/model.hpp"
#include "lockstep/model/network_predictor.hpp"

namespace lockstep {

void margins_to_prediction(Loss loss, std::span<float> margins) {
  if (loss == Loss::kLogistic) margins[0] = static_cast<float>(logistic(margins[0]));
  if (loss != Loss::kSoftmax) return;
  const double top = std::ranges::max(margins);
  double total = 0;
  for (const float margin : margins) total += exact_exp(margin - top);
  for (float& margin : margins) margin = static_cast<float>(exact_exp(margin - top) / total);
}

std::vector<float> Predictor::predictions_of(std::vector<float> values) const {
  for (std::size_t first = 0; first < values.size(); first += outputs())
    margins_to_prediction(loss(), std::span(values).subspan(first, outputs()));
  return values;
}

std::vector<double> Predictor::signals(std::span<const float> predictions) const {
  const std::size_t width = outputs();
  const Loss kind = loss();
  std::vector<double> all(predictions.size() / width);
  for (std::size_t row = 0; row < all.size(); ++row) {
    double& signal = all[row] = predictions[row * width];
    if (kind == Loss::kLogistic) signal = 2 * signal - 1;
    if (kind == Loss::kSoftmax) signal = predictions[(row + 1) * width - 1] - signal;
  }
  return all;
}

SharedPredictor load_predictor(std::span<const Snapshot> models) {
  const std::string kind = kind_of(models[0]);
  if (kind == "forest") return std::make_shared<ForestPredictor>(Forest::mean_of(models));
  if (models.size() > 1) {
    std::vector<EnsemblePredictor::Part> seeds;
    for (const Snapshot& model : models)
      seeds.push_back({load_predictor(model), 1 / static_cast<double>(models.size())});
    return std::make_shared<EnsemblePredictor>(std::move(seeds));
  }
  if (kind == "network") return std::make_shared<NetworkPredictor>(models[0]);
  if (kind == "blend") return std::make_shared<EnsemblePredictor>(models[0]);
  throw InputError("a later Lockstep wrote this model, of the kind " + quote(kind));
}

}  // namespace lockstep
