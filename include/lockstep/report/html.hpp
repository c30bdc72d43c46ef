// Pieces of a page that needs no script and no network.
#pragma once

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
/// Markup for the tag of the cell in a row and column, such as ` class="text"`.
using CellAttributes = std::function<std::string(std::size_t, std::size_t)>;
std::string html_table(const TextTable& table, const CellAttributes& attributes = {});
/// Colours a cell blue for a gain and red for a loss, most deeply from the size `scale` on.
std::string heat_attribute(double value, double scale);

using NamedValues = std::vector<std::pair<std::string, double>>;

/// Shares of 1, as horizontal bars.
std::string html_bars(const NamedValues& shares);
/// Values of either sign, as bars to the left and right of 0.
std::string html_signed_bars(const std::string& title, const NamedValues& values,
                             const std::function<std::string(double)>& label);

/// Empty without a body.
std::string html_section(const char* title, const std::string& body);
std::string html_section(const char* title, const TextTable& table);

}  // namespace lockstep
