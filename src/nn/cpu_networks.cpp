#include "lockstep/nn/cpu_networks.hpp"

#include <numeric>
#include <utility>

namespace lockstep {
namespace {

/// The gradient's norm is summed in blocks of this size, whatever the number of threads.
constexpr int kNormBlock = 1024;

LOCKSTEP_VECTORISED float sum_squares(const AdamW step, int begin, int end) {
  std::array<float, Matrix::kLine> sums{};
  for (int first = begin; first < end; first += Matrix::kLine) {
    for (int i = 0; i < std::min(Matrix::kLine, end - first); ++i)
      sums[i] += step.gradient(first + i) * step.gradient(first + i);
  }
  return std::accumulate(sums.begin(), sums.end(), 0.F);
}

LOCKSTEP_VECTORISED void apply(const AdamW step, const AdamW::Factors factors, float clip,
                               Range own) {
  for (auto i = static_cast<int>(own.begin); i < static_cast<int>(own.end); ++i)
    step.apply(i, step.read(i), step.gradient(i) * clip, factors);
}

}  // namespace

CpuNetworks::CpuNetworks(int threads, std::span<const Shape> shapes, FeatureView table)
    : threads_(threads), table_(table), offsets_(parameter_offsets(shapes)) {
  Worker worker{{}, std::vector<std::int64_t>(offsets_.back() + shapes.size())};
  for (const Shape& shape : shapes) {
    networks_.emplace_back(shape);
    worker.passes.emplace_back(shape, kTileRows);
  }
  workers_.assign(threads, worker);
}

void CpuNetworks::load(std::span<const float> parameters) {
  parallel_blocks(threads_, std::ssize(networks_), [&](int, Range own) {
    for (std::int64_t i = own.begin; i < own.end; ++i) {
      networks_[i].load(parameters.subspan(offsets_[i]));
    }
  });
}

void CpuNetworks::collect(std::span<std::int64_t> sums) {
  parallel_blocks(threads_, std::ssize(sums), [&](int, Range own) {
    const auto total = sums.subspan(own.begin, own.size());
    std::ranges::fill(total, 0);
    for (Worker& worker : workers_) {
      std::int64_t* term = &worker.sums[own.begin];
      for (std::int64_t& sum : total) sum += std::exchange(*term++, 0);
    }
  });
}

void CpuNetworks::optimiser_step(std::span<const AdamW> steps, Range networks) {
  for (const AdamW& step : steps) step_network(step);
  parallel_blocks(threads_, networks.size(), [&](int, Range own) {
    for (std::int64_t i = own.begin; i < own.end; ++i)
      networks_[networks.begin + i].load(
          {steps[i].parameters, static_cast<std::size_t>(steps[i].count)});
  });
}

void CpuNetworks::step_network(const AdamW& step) const {
  std::vector<float> squares(divide_up(step.count, kNormBlock));
  parallel_blocks(threads_, std::ssize(squares), [&](int, Range own) {
    for (auto block = static_cast<int>(own.begin); block < own.end; ++block)
      squares[block] =
          sum_squares(step, block * kNormBlock, std::min((block + 1) * kNormBlock, step.count));
  });
  step.count_step(step.counts->steps + 1);
  const AdamW::Factors factors = step.factors(step.counts->steps, *step.learning_rate);
  const float clip = step.clip(std::accumulate(squares.begin(), squares.end(), 0.F));
  parallel_blocks(threads_, step.count, [&](int, Range own) { apply(step, factors, clip, own); });
}

}  // namespace lockstep
