#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

namespace lockstep {

// Line charts that fit any width of page, with text of one size.

struct Curve {
  std::string name;                           ///< Empty to leave it out of the legend.
  std::string style;                          ///< A class of the style sheet.
  std::vector<std::array<double, 2>> points;  ///< From left to right.
  bool is_whole = false;                      ///< Every point is drawn.
};

struct Chart {
  using Label = std::function<std::string(double)>;

  std::string title;
  std::vector<Curve> curves;
  Label
      x_label;  ///< Empty for times in nanoseconds, whose ticks fall on the calendar's boundaries.
  Label y_label;
  int height = 230;                ///< In pixels.
  std::vector<double> marks = {};  ///< Vertical lines.
  bool is_logarithmic = false;     ///< The points hold natural logarithms.
};

/// The `x_label` of a chart over a data set's times, or without /time over its rows.
Chart::Label time_label(bool has_time);
/// Labels a natural logarithm as a factor.
std::string growth_label(double log);
std::string percent_label(double share);

/// Its size does not grow with the points: each column of pixels keeps its extremes.
std::string svg_chart(const Chart& chart);

}  // namespace lockstep
