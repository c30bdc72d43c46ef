#include "lockstep/nn/gram.hpp"

#include "lockstep/device/for_each.hpp"

namespace lockstep {
namespace {

constexpr int kTileHeight = 4;

LOCKSTEP_VECTORISED void add_products(std::span<const double> values, int stride,
                                      std::int64_t* sums) {
  const auto rows = static_cast<int>(values.size() / stride);
  for (int top = 0; top < stride; top += GramSum::kPadding) {
    for (int left = 0; left < top + GramSum::kPadding; left += kTileHeight) {
      const GramTile<kTileHeight, GramSum::kPadding> tile(&values[left], &values[top], rows,
                                                          stride);
      for (int i = 0; i < kTileHeight; ++i) {
        for (int j = 0; j < GramSum::kPadding; ++j)
          sums[(left + i) * stride + top + j] += static_cast<std::int64_t>(tile.sums[i][j]);
      }
    }
  }
}

}  // namespace

GramSum::GramSum(const Backend& backend, int columns)
    : backend_(backend),
      stride_(round_up(columns, +kPadding)),
      sums_(*backend.device,
            std::size_t{1} * stride_ * stride_ *
                (backend.device->is_gpu() ? 1 : backend.device->threads()),
            "normal equations") {}

void GramSum::add(std::span<const float> rows) {
  Device& device = *backend_.device;
  if (!device.is_gpu()) return add_from_device(rows);
  if (rows_.size() < rows.size()) rows_ = Buffer<float>(device, rows.size(), "normal equations");
  device.copy(std::as_writable_bytes(rows_.span().first(rows.size())), std::as_bytes(rows));
  add_from_device(rows_.span().first(rows.size()));
}

void GramSum::add_from_device(std::span<const float> rows) {
  Device& device = *backend_.device;
  const auto count = static_cast<int>(rows.size() / stride_);
  if (device.is_gpu()) {
    const AddGramTile add_tile{rows.data(), count, stride_, sums_.data()};
    return for_each(device, add_tile.count(), add_tile);
  }
  parallel_blocks(device.threads(), count, [&](int thread, Range own) {
    std::vector<double> wide;
    for (std::int64_t first = own.begin; first < own.end; first += kRowsTogether) {
      const std::span some = rows.subspan(
          first * stride_, std::min<std::int64_t>(kRowsTogether, own.end - first) * stride_);
      wide.assign(some.begin(), some.end());
      add_products(wide, stride_, sums_.data() + std::int64_t{thread} * stride_ * stride_);
    }
  });
}

std::vector<std::int64_t> GramSum::totals() const {
  const std::vector<std::int64_t> own = sums_.download();
  std::vector<std::int64_t> all(std::size_t{1} * stride_ * stride_);
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (const std::size_t at = i % all.size(); at % stride_ >= at / stride_) all[at] += own[i];
  }
  backend_.world.sum(all);
  return all;
}

}  // namespace lockstep
