#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lockstep {

/// The whole of `text` as a finite number.
std::optional<double> parse_real(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text);

/// A user's text for a message: quoted, cut short, and with control characters escaped.
std::string quote(std::string_view text);

/// As "1.5 GiB".
std::string bytes_text(double bytes);

/// The candidate that the fewest edits turn `word` into.
std::string nearest_word(std::string_view word, std::span<const std::string> candidates);

}  // namespace lockstep
