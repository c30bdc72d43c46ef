#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace lockstep {

/// A finite number with `decimal` as its mark. It may have a currency sign, separators between its
/// thousands, and K, M, B, T or % after it.
std::optional<double> parse_number(std::string_view text, char decimal);

/// A number, or a ratio of two as splits are written: 3:2, 3/2 or 3-for-2.
std::optional<double> parse_ratio(const std::string& text, char decimal);

/// Whether the text is a number, with either decimal mark.
bool looks_like_number(std::string_view text);

/// Whether the text is empty, or what a vendor, a program or a spreadsheet writes for no value.
bool is_blank(std::string_view text);

/// Whether the text begins or ends with the sign or the code of a currency.
bool has_currency(std::string text);

}  // namespace lockstep
