#include "lockstep/nn/networks.hpp"

#include <utility>

#include "lockstep/device/for_each.hpp"

namespace lockstep {
namespace {

std::variant<CpuNetworks, GpuNetworks> make_side(const Backend& backend,
                                                 std::span<const Shape> shapes, FeatureView table,
                                                 Batch largest, bool is_plain,
                                                 std::span<std::int64_t> sums,
                                                 const OptimiserCounts* counts) {
  if constexpr (kCudaBuilt) {
    if (backend.device->is_gpu())
      return GpuNetworks(backend, shapes, table, largest, is_plain, sums, counts);
  }
  return CpuNetworks(backend.device->threads(), shapes, table);
}

}  // namespace

Networks::Networks(const Backend& backend, std::vector<Shape> shapes, const FeatureTable& table,
                   Batch largest, const NetworkSettings& settings)
    : backend_(backend),
      shapes_(std::move(shapes)),
      offsets_(parameter_offsets(shapes_)),
      settings_(settings),
      parameters_(*backend.device, offsets_.back(), "networks"),
      means_(*backend.device, parameters_.size(), "networks"),
      variances_(*backend.device, parameters_.size(), "networks"),
      sums_(*backend.device, parameters_.size() + shapes_.size(), "gradients"),
      counts_(*backend.device, shapes_.size()),
      side_(make_side(backend, shapes_, table.view(), largest, settings.kernels == "general",
                      sums_.span(), counts_.data())) {}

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

bool Networks::hides_all_reduce(std::int64_t all_rows) const {
  constexpr std::int64_t kRowsInAHost = 1 << 14;
  constexpr std::int64_t kRowsAcrossHosts = 1 << 17;
  return all_rows / backend_.world.size() >=
         (backend_.collective->spans_hosts() ? kRowsAcrossHosts : kRowsInAHost);
}

std::span<std::int64_t> Networks::sums_of(Range networks) const {
  return sums_.span()
      .first(offsets_[networks.end] + networks.end)
      .subspan(offsets_[networks.begin] + networks.begin);
}

std::vector<std::int64_t> Networks::gradient_sums() const {
  std::vector<std::int64_t> sums = sums_.download();
  for (std::size_t network = 1; network < shapes_.size(); ++network) {
    sums.back() += sums[offsets_[network]];
    sums.erase(sums.begin() + offsets_[network]);
  }
  return sums;
}

void Networks::optimiser_step(int batch_rows, const float* learning_rate, Range networks) {
  std::vector<AdamW> steps;
  for (std::int64_t network = networks.begin; network < networks.end; ++network) {
    const int first = offsets_[network];
    steps.push_back({.count = offsets_[network + 1] - first,
                     .parameters = parameters_.data() + first,
                     .means = means_.data() + first,
                     .variances = variances_.data() + first,
                     .sums = sums_of({network, network + 1}).data(),
                     .counts = counts_.data() + network,
                     .learning_rate = learning_rate,
                     .batch_rows = static_cast<float>(batch_rows),
                     .weight_decay = static_cast<float>(settings_.weight_decay),
                     .max_norm = static_cast<float>(settings_.max_gradient_norm)});
  }
  with_side(*this, [&](auto& side) { side.optimiser_step(steps, networks); });
}

Snapshot Networks::save() const {
  Snapshot saved;
  saved.put("parameters", parameters_.download());
  saved.put("means", means_.download());
  saved.put("variances", variances_.download());
  saved.put("counts", std::array{counts_.download()[0]});
  return saved;
}

void Networks::restore(const Snapshot& saved) {
  set_parameters(saved.get<float>("parameters"));
  means_.upload(saved.get<float>("means"));
  variances_.upload(saved.get<float>("variances"));
  counts_.upload(std::vector(shapes_.size(), saved.one<OptimiserCounts>("counts")));
}

}  // namespace lockstep
