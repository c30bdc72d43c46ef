#include "lockstep/nn/networks.hpp"

#include <utility>

#include "lockstep/device/for_each.hpp"

namespace lockstep {
namespace {

std::variant<CpuNetworks, GpuNetworks> make_side(const Backend& backend,
                                                 std::span<const Shape> shapes, FeatureView table,
                                                 Batch largest, bool is_plain,
                                                 const OptimiserCounts* counts) {
  if constexpr (kCudaBuilt) {
    if (backend.device->is_gpu())
      return GpuNetworks(backend, shapes, table, largest, is_plain, counts);
  }
  return CpuNetworks(backend.device->threads(), shapes, table);
}

}  // namespace

Networks::Networks(const Backend& backend, std::vector<Shape> shapes, const FeatureTable& table,
                   Batch largest, const NetworkSettings& settings)
    : backend_(backend),
      shapes_(std::move(shapes)),
      settings_(settings),
      parameters_(*backend.device, parameter_offsets(shapes_).back(), "networks"),
      means_(*backend.device, parameters_.size(), "networks"),
      variances_(*backend.device, parameters_.size(), "networks"),
      sums_(*backend.device, parameters_.size() + 1, "gradients"),
      counts_(*backend.device, 1),
      side_(make_side(backend, shapes_, table.view(), largest, settings.kernels == "general",
                      counts_.data())) {}

std::string Networks::path() const {
  return with_side(*this, [](const auto& side) { return side.path(); });
}

void Networks::set_parameters(const std::vector<float>& values) {
  parameters_.upload(values);
  with_side(*this, [&](auto& side) { side.load(parameters_.span()); });
  // A paired forward task reads its partner's weights before the kernel in front of it has ended.
  backend_.device->wait();
}

void Networks::follow(const Networks& leader, const float* share) {
  for_each(*backend_.device, static_cast<int>(parameters_.size()),
           Follow{parameters_.data(), leader.parameters_.data(), share});
  with_side(*this, [&](auto& side) { side.load(parameters_.span()); });
}

void Networks::optimiser_step(int batch_rows, const float* learning_rate) {
  const AdamW step{.count = static_cast<int>(parameters_.size()),
                   .parameters = parameters_.data(),
                   .means = means_.data(),
                   .variances = variances_.data(),
                   .sums = sums_.data(),
                   .counts = counts_.data(),
                   .learning_rate = learning_rate,
                   .batch_rows = static_cast<float>(batch_rows),
                   .weight_decay = static_cast<float>(settings_.weight_decay),
                   .max_norm = static_cast<float>(settings_.max_gradient_norm)};
  with_side(*this, [&](auto& side) { side.optimiser_step(step); });
}

Snapshot Networks::save() const {
  Snapshot saved;
  saved.put("parameters", parameters_.download());
  saved.put("means", means_.download());
  saved.put("variances", variances_.download());
  saved.put("counts", counts_.download());
  return saved;
}

void Networks::restore(const Snapshot& saved) {
  set_parameters(saved.get<float>("parameters"));
  means_.upload(saved.get<float>("means"));
  variances_.upload(saved.get<float>("variances"));
  counts_.upload(saved.get<OptimiserCounts>("counts"));
}

}  // namespace lockstep
