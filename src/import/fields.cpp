// Debian and conda-forge package no CSV reader in common, and Boost's tokenizer drops doubled
// quotes.
#include "lockstep/import/fields.hpp"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>

namespace lockstep {
namespace {

bool is_space(char letter) { return letter == ' ' || letter == '\t'; }

std::string_view after_spaces(std::string_view text, char separator) {
  while (!text.empty() && text[0] != separator && is_space(text[0])) text.remove_prefix(1);
  return text;
}

/// `line` begins after the opening quote, and is left at the separator. A lone quote that does not
/// end the field is part of it.
bool take_quoted(std::string_view& line, char separator, std::string& field) {
  for (std::size_t end = line.find('"'); end != std::string_view::npos; end = line.find('"')) {
    const std::string_view rest = after_spaces(line.substr(end + 1), separator);
    if (rest.empty() || rest[0] == separator) {
      field += line.substr(0, end);
      line = rest;
      return true;
    }
    field += line.substr(0, end + 1);
    line.remove_prefix(end + (line[end + 1] == '"' ? 2 : 1));
  }
  return false;
}

}  // namespace

std::size_t filled_width(const Fields& row) {
  return row.rend() - std::ranges::find_if(row.rbegin(), row.rend(),
                                           [](const std::string& field) { return !field.empty(); });
}

void drop_empty_columns(Fields& titles, std::span<const Fields> rows) {
  // In a single row, a value there may have been pushed over by a separator inside another.
  while (!titles.empty() && titles.back().empty() &&
         2 * std::ranges::count_if(
                 rows, [&](const Fields& row) { return filled_width(row) >= titles.size(); }) <=
             std::ssize(rows))
    titles.pop_back();
}

bool split_line(std::string_view line, char separator, Fields& fields) {
  // Strings keep their room from line to line.
  for (std::size_t count = 1;; ++count, line.remove_prefix(1)) {
    std::string& field = count > fields.size() ? fields.emplace_back() : fields[count - 1];
    line = after_spaces(line, separator);
    if (line.starts_with('"')) {
      field.clear();
      line.remove_prefix(1);
      if (!take_quoted(line, separator, field)) {
        fields.resize(count - 1);
        return false;
      }
    } else {
      field = line.substr(0, line.find(separator));
      line.remove_prefix(field.size());
    }
    boost::trim_if(field, is_space);
    if (line.empty() || count > kMaxColumns) {
      fields.resize(count);
      return true;
    }
  }
}

}  // namespace lockstep
