#include "lockstep/trees/booster.hpp"

#include <fmt/format.h>

#include <bit>

#include "lockstep/cluster/exact_sum.hpp"
#include "lockstep/device/trace.hpp"

namespace lockstep {
namespace {

/// A class that never occurs still gets a finite intercept.
constexpr double kLeastShare = 1e-6;

double weight_at(const Targets& targets, std::size_t row) {
  return targets.is_weighted ? targets.weights[row] : 1;
}

/// The weights in training and in validation, and their squares in training.
std::vector<double> sum_weights(const Backend& backend, const RowSource& source,
                                const Targets& targets) {
  const auto terms = [&](std::size_t row) {
    return [&, row](std::size_t part) {
      const double weight =
          std::cmp_less(row, source.training.size()) == (part != 1) ? weight_at(targets, row) : 0;
      return part == 2 ? weight * weight : weight;
    };
  };
  return exact_sums(backend.world, source.count, FewColumns<3>(), terms, backend.device->threads());
}

/// The constant with the least loss in training.
std::vector<float> fit_intercepts(const Backend& backend, const Targets& targets, std::size_t rows,
                                  double total_weight) {
  const auto terms = [&](std::size_t row) {
    return [&, row](std::size_t output) {
      const double label = targets.labels[row];
      const bool is_class = label == static_cast<double>(output);
      return weight_at(targets, row) * (targets.loss == Loss::kSoftmax ? is_class : label);
    };
  };
  std::vector<float> intercepts;
  for (const double sum :
       exact_sums(backend.world, rows, targets.outputs, terms, backend.device->threads())) {
    double intercept = sum / total_weight;
    const double share = std::clamp(intercept, kLeastShare, 1 - kLeastShare);
    if (targets.loss != Loss::kSquaredError)
      intercept = exact_log(targets.loss == Loss::kLogistic ? share / (1 - share) : share);
    intercepts.push_back(static_cast<float>(intercept));
  }
  return intercepts;
}

/// The power of two that brings `largest` just inside kGradientBits.
double unit_for(double largest) {
  int exponent = 0;
  std::frexp(largest, &exponent);
  return std::ldexp(1.0, std::max(exponent, -900) - kGradientBits);
}

}  // namespace

Booster::Booster(const Backend& backend, const RowSource& source, const Cuts& cuts,
                 const Targets& targets, const TreeSettings& settings, std::uint64_t seed,
                 SharedBins* bins)
    : backend_(backend),
      forest_{targets.loss},
      all_rows_(static_cast<std::int64_t>(backend.world.sum(source.count))),
      training_(source.training),
      total_weights_(sum_weights(backend, source, targets)),
      labels_(*backend.device, targets.labels, "rows"),
      weights_(*backend.device, targets.weights, "rows"),
      margins_(*backend.device, std::size_t{1} * targets.outputs * source.count, "rows"),
      gradients_(*backend.device, targets.outputs * source.training.size(), "rows"),
      reduced_(*backend.device, 4),
      rows_{
          targets.loss,   targets.outputs, source.count,   static_cast<int>(source.training.size()),
          labels_.data(), weights_.data(), margins_.data()},
      has_unit_hessians_(targets.loss == Loss::kSquaredError && !targets.is_weighted),
      grower_(backend, source, cuts, settings, seed, bins) {
  if (total_weights_[0] == 0)
    throw InputError("/weights: all the training rows have a weight of 0");
  forest_.intercepts = fit_intercepts(backend, targets, rows_.training, total_weights_[0]);
  for (const Column& column : cuts.columns)
    forest_.is_categorical.push_back(column.is_categorical ? 1 : 0);
  for (int output = 0; output < rows_.outputs; ++output)
    for_each(*backend.device, rows_.count,
             SetMargins{margins_of(output).data(), forest_.intercepts[output]});
  differentiate();
}

std::span<float> Booster::margins_of(int output) const {
  return margins_.span().subspan(std::size_t{1} * output * rows_.count, rows_.count);
}

void Booster::boost() {
  const TraceRange range("grow trees");
  for (int output = 0; output < rows_.outputs; ++output) {
    grower_.grow(
        gradients_.span().subspan(std::size_t{1} * output * rows_.training, rows_.training), scale_,
        margins_of(output), forest_);
  }
  differentiate();
}

void Booster::differentiate() {
  Device& device = *backend_.device;
  reduced_.clear();
  reduce(device, rows_.count, FindLargest{rows_}, reduced_.data());
  std::vector<double> largest;
  for (const std::int64_t bits : reduced_.download())
    largest.push_back(std::bit_cast<double>(bits));
  const World& world = backend_.world;
  const bool is_finite = std::ranges::all_of(largest, [](double x) { return std::isfinite(x); });
  // The last tells all ranks of the first one that is at fault.
  largest.push_back(is_finite ? 0 : world.size() - world.rank());
  world.maximum(largest);
  if (largest.back() > 0) {
    const int rank = world.size() - static_cast<int>(largest.back());
    throw Diverged("a prediction was NaN or overflowed; try a higher --lambda",
                   fmt::format(" (rank {} on {})", rank, world.all_gather(World::host())[rank]));
  }
  // Whole rows never overflow the histograms' 32-bit sums, which is a little faster.
  scale_ = {unit_for(largest[0]), has_unit_hessians_ ? 1 : unit_for(largest[1]),
            has_unit_hessians_};
  Quantise quantise{rows_, {1 / scale_.gradient, 1 / scale_.hessian}, {}, gradients_.data()};
  for (const int part : {0, 1}) {
    quantise.inverse_loss_scales.at(part) =
        std::ldexp(1.0, std::min(fixed_point_exponent(largest[2 + part], all_rows_), 900));
  }
  reduced_.clear();
  reduce(device, rows_.count, quantise, reduced_.data());
  std::vector<std::int64_t> sums = reduced_.download();
  backend_.world.sum(sums);
  for (const int part : {0, 1}) {
    const double sum = static_cast<double>(sums[part]) / quantise.inverse_loss_scales.at(part);
    losses_.at(part) = total_weights_[part] > 0 ? sum / total_weights_[part] : 0;
  }
  scale_.chance_gain =
      (rows_.loss == Loss::kSquaredError ? losses_[0] : 1) * total_weights_[2] / total_weights_[0];
}

std::vector<float> Booster::validation_margins() const {
  std::vector<float> values(rows_.count - rows_.training);
  backend_.device->copy(std::as_writable_bytes(std::span(values)),
                        std::as_bytes(margins_of(0).last(values.size())));
  return values;
}

Snapshot Booster::save() const {
  Snapshot saved;
  saved.put_folder("forest", forest_.snapshot());
  const std::vector<float> margins = margins_.download();
  for (int output = 0; output < rows_.outputs; ++output) {
    const auto first = margins.begin() + std::int64_t{output} * rows_.count;
    saved.put(fmt::format("training/{}", output),
              backend_.world.gather(std::vector(first, first + rows_.training)));
    saved.put(fmt::format("validation/{}", output),
              backend_.world.gather(std::vector(first + rows_.training, first + rows_.count)));
  }
  return saved;
}

void Booster::restore(const Snapshot& saved) {
  forest_ = Forest::from(saved.folder("forest"));
  std::vector<float> margins;
  for (int output = 0; output < rows_.outputs; ++output) {
    for (const std::string_view part : {"training", "validation"}) {
      const std::vector<float> all = saved.get<float>(fmt::format("{}/{}", part, output));
      const Range own = part == "training"
                            ? training_
                            : shard(std::ssize(all), backend_.world.size(), backend_.world.rank());
      margins.insert(margins.end(), all.begin() + own.begin, all.begin() + own.end);
    }
  }
  margins_.upload(margins);
  differentiate();
}

}  // namespace lockstep
