#include "lockstep/learn/blend_weights.hpp"

#include <numeric>
#include "lockstep/core/ratio.hpp"

namespace lockstep {
namespace {

using ProductUnits = FixedPoint<16, 26>;

/// Leaving models out must lower the loss by this share of the lesser of what is then explained and
/// what is left.
constexpr double kLeastShareGained = 0.2;
/// Leaving models out must also gain this many times what one fitted parameter gains by chance.
constexpr double kLeastTimesChance = 10;

LOCKSTEP_VECTORISED std::int64_t sum_of_products(std::span<const float> first,
                                                 const float* second) {
  std::int64_t sum = 0;
  for (const float value : first) sum += ProductUnits::quantise(value * *second++);
  return sum;
}

}  // namespace

std::vector<double> normalised(std::vector<double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

BlendErrors::BlendErrors(const World& world, std::span<const std::span<const float>> errors)
    : models_(errors.size() - 1) {
  std::vector<std::int64_t> sums(models_ * models_);
  for (std::size_t i = 0; i < models_; ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      sums[i * models_ + j] = sums[j * models_ + i] = sum_of_products(errors[i], errors[j].data());
  }
  sums.insert(sums.end(),
              {sum_of_products(errors.back(), errors.back().data()), std::ssize(errors.back())});
  world.sum(sums);
  rows_ = static_cast<double>(sums.back());
  sums.pop_back();
  for (const std::int64_t sum : sums) products_.push_back(ratio(ProductUnits::value(sum), rows_));
  constant_loss_ = products_.back();
  products_.pop_back();
}

double BlendErrors::loss(std::span<const double> weights) const {
  double total = 0;
  for (std::size_t i = 0; i < products_.size(); ++i)
    total += weights[i / models_] * weights[i % models_] * products_[i];
  return std::max(total, 0.0);
}

std::vector<double> BlendErrors::choose() const {
  std::vector<double> all(models_, 1);
  std::vector<double> best = all;
  for (unsigned subset = 1; subset < 1U << models_; ++subset) {
    std::vector<double> tried(models_);
    for (std::size_t i = 0; i < models_; ++i) tried[i] = subset >> i & 1;
    if (loss(normalised(tried)) < loss(normalised(best))) best = tried;
  }
  const double least = loss(normalised(best));
  const double gain = loss(normalised(all)) - least;
  const bool is_clear = gain > kLeastShareGained * std::min(constant_loss_ - least, least) &&
                        gain * rows_ > kLeastTimesChance * least;
  return is_clear ? best : all;
}

}  // namespace lockstep
