// Pieces of a page that needs no script and no network.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "lockstep/report/score_tables.hpp"

namespace lockstep {

/// Every text that a user could have chosen goes through this.
std::string escape(std::string_view text);

/// A page up to its heading. Both are plain text.
std::string html_opening(const std::string& title, const std::string& verdict);

/// Empty without items.
std::string html_list(const std::vector<std::string>& items);
std::string html_table(const TextTable& table);

using NamedValues = std::vector<std::pair<std::string, double>>;

/// Shares of 1, as horizontal bars.
std::string html_bars(const NamedValues& shares);
/// Values of either sign, as bars to the left and right of 0.
std::string html_signed_bars(const std::string& title, const NamedValues& values,
                             const std::function<std::string(double)>& label);

/// Empty without a body.
std::string html_section(const char* title, const std::string& body);
std::string html_section(const char* title, const TextTable& table);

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
  Label x_label;
  Label y_label;
  int height = 260;
  std::vector<double> marks = {};  ///< Vertical lines.
  bool is_logarithmic = false;     ///< The points hold natural logarithms.
};

/// For an axis that spans so many nanoseconds, or without /time rows.
std::string time_label(double time, std::int64_t span, bool has_time);
/// Of a natural logarithm.
std::string growth_label(double log);

/// Its size does not grow with the points: each column of pixels keeps its extremes.
std::string svg_chart(const Chart& chart);

}  // namespace lockstep
