#include "lockstep/eval/outline.hpp"

#include <algorithm>

#include "lockstep/core/shard.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kMostStretches = 4096;

}  // namespace

void Outline::Stretch::join(const Stretch& later) {
  if (later.low[1] < low[1]) low = later.low;
  if (later.high[1] > high[1]) high = later.high;
  last = later.last;
  sum += later.sum;
  count += later.count;
}

void Outline::add(Point point) {
  const Stretch next{point, point, point, point, point[1], 1};
  if (!stretches_.empty() && stretches_.back().count < together_)
    return stretches_.back().join(next);
  if (stretches_.size() == kMostStretches) {
    for (std::size_t i = 0; i < kMostStretches / 2; ++i) {
      stretches_[i] = stretches_[2 * i];
      stretches_[i].join(stretches_[2 * i + 1]);
    }
    stretches_.resize(kMostStretches / 2);
    together_ *= 2;
  }
  stretches_.push_back(next);
}

std::vector<Outline::Point> Outline::extremes() const {
  std::vector<Point> points;
  for (const Stretch& stretch : stretches_) {
    const auto [earlier, later] = std::minmax(stretch.low, stretch.high);
    for (const Point& point : {stretch.first, earlier, later, stretch.last}) {
      if (points.empty() || point != points.back()) points.push_back(point);
    }
  }
  return points;
}

Outline::Means Outline::means(std::size_t most) const {
  const std::size_t joined = divide_up(stretches_.size(), most);
  Means means{together_ * static_cast<std::int64_t>(joined)};
  for (std::size_t first = 0; first < stretches_.size(); first += joined) {
    Stretch all = stretches_[first];
    for (std::size_t i = first + 1; i < std::min(first + joined, stretches_.size()); ++i)
      all.join(stretches_[i]);
    means.points.push_back({all.first[0], all.sum / static_cast<double>(all.count)});
  }
  return means;
}

}  // namespace lockstep
