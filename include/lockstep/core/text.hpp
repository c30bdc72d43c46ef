#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lockstep {

/// Settings as text, by name: what a user gave, or what a run stored.
using SettingValues = std::map<std::string, std::string>;

/// Prints each warning on standard error.
void warn(std::span<const std::string> warnings);

bool is_digits(std::string_view text);
/// Whether `text` is the lower-case ASCII `word`, in any case. It is fast enough for every cell.
bool is_word(std::string_view text, std::string_view word);

/// The whole of `text` as a finite number.
std::optional<double> parse_real(std::string_view text);
std::optional<std::int64_t> parse_integer(std::string_view text);

/// A user's text for a message: quoted, cut short, and with control characters escaped.
std::string quote(std::string_view text);

/// The items between separators, without the spaces around them.
std::vector<std::string> split_list(const std::string& list, char separator = ',');

/// A user's text as one field of a CSV file, which no spreadsheet takes for a formula.
std::string csv_field(std::string_view text);

struct Bytes {
  std::size_t count = 0;
};

/// Parses a count of bytes, or a size such as "512M", "1.5 GB" or "2GiB". Units are powers of 1024.
std::optional<Bytes> parse_bytes(std::string_view text);
/// Formats a size, as "1.5 GiB".
std::string bytes_text(std::size_t bytes);

/// For the end of a message: "; did you mean X?", where a candidate is so near to `word` that it
/// may have been meant, whatever its letter case. Otherwise it is empty. `prefix` goes before X.
std::string did_you_mean(std::string_view word, std::span<const std::string> candidates,
                         std::string_view prefix = "");

/// For a message: the first of a list, and how many more there are.
std::string first_few(std::span<const std::string> items);

}  // namespace lockstep
