#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace lockstep {

/// A curve of any length in bounded memory. It keeps the extremes and the mean of a few thousand
/// stretches, which is more than a chart has pixels.
class Outline {
 public:
  using Point = std::array<double, 2>;  ///< A time, and a value.

  /// Appends a point. Points must come in order of time.
  void add(Point point);

  [[nodiscard]] std::vector<Point> extremes() const;

  struct Means {
    std::int64_t together = 1;  ///< How many of the curve's points each mean covers.
    std::vector<Point> points;  ///< The means, each at the time of the first point that it covers.
  };
  [[nodiscard]] Means means(std::size_t most) const;

 private:
  struct Stretch {
    Point first;
    Point low;
    Point high;
    Point last;
    double sum = 0;
    std::int64_t count = 0;

    void join(const Stretch& later);
  };

  std::vector<Stretch> stretches_;
  std::int64_t together_ = 1;
};

}  // namespace lockstep
