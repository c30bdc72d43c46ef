#include "lockstep/config/config_line.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string.hpp>

#include "lockstep/core/error.hpp"

namespace lockstep {
namespace {

/// Between double quotes, a backslash and a character of kEscapes stand for the matching one of
/// kEscaped.
constexpr std::string_view kEscaped = "\\\"\n\r";
constexpr std::string_view kEscapes = "\\\"nr";

/// Reads a text in quotes off the front of `rest`, if there is one.
std::optional<std::string> take_quoted(std::string_view& rest) {
  if (!rest.starts_with('"') && !rest.starts_with('\'')) return std::nullopt;
  std::string text;
  for (std::size_t i = 1; i < rest.size(); ++i) {
    if (rest[i] == rest[0]) {
      rest.remove_prefix(i + 1);
      return text;
    }
    const bool escapes = rest[0] == '"' && rest[i] == '\\' && i + 1 < rest.size() &&
                         kEscapes.find(rest[i + 1]) != std::string_view::npos;
    text += escapes ? kEscaped[kEscapes.find(rest[++i])] : rest[i];
  }
  return std::nullopt;
}

/// A value without its comment. A path may hold a #, so there a comment needs a space before it.
std::string value_before_comment(const std::string& text, const Setting& setting) {
  std::string_view rest = text;
  if (const auto quoted = take_quoted(rest)) {
    const std::size_t next = rest.find_first_not_of(" \t");
    if (next == std::string_view::npos || rest[next] == '#') return *quoted;
  }
  const bool is_free_text = std::holds_alternative<std::string*>(setting.field) &&
                            setting.choices.empty() && setting.name != "sweep";
  const std::size_t comment = is_free_text && !text.starts_with("# ")
                                  ? std::min(text.find(" #"), text.find("\t#"))
                                  : text.find('#');
  return boost::trim_copy(text.substr(0, comment));
}

}  // namespace

std::string config_line(const std::string& name, const std::string& value) {
  const bool is_plain =
      value.find_first_of("#\n\r\"'") == std::string::npos && value == boost::trim_copy(value);
  if (is_plain) return fmt::format("{} = {}\n", name, value);
  std::string escaped;
  for (const char letter : value) {
    const std::size_t place = kEscaped.find(letter);
    escaped +=
        place == std::string_view::npos ? std::string{letter} : std::string{'\\', kEscapes[place]};
  }
  return fmt::format("{} = \"{}\"\n", name, escaped);
}

std::string unquoted(const std::string& value) {
  std::string_view rest = value;
  const std::optional<std::string> text = take_quoted(rest);
  return text && rest.empty() ? *text : value;
}

std::optional<std::pair<const Setting*, std::string>> read_config_line(std::string line,
                                                                       const SettingTable& table) {
  // What a word processor or a web page makes of spaces and quotes, and a byte-order mark.
  for (const auto& [typeset, plain] :
       {std::pair{"\u00A0", " "}, {"\u202F", " "}, {"\uFEFF", ""}, {"“", "\""}, {"”", "\""}})
    boost::replace_all(line, typeset, plain);
  boost::trim(line);
  const std::size_t end = std::min(line.find_first_of("=#"), line.size());
  const std::string key = boost::trim_copy(line.substr(0, end));
  const bool has_value = end < line.size() && line[end] == '=';
  if (line.starts_with(';') ||
      (!has_value && (key.empty() || (key.starts_with('[') && key.ends_with(']')))))
    return std::nullopt;
  if (line.find('\0') != std::string::npos)
    throw InputError("it has zero bytes, as UTF-16 and binary files do; save the file in UTF-8");
  if (!has_value || key.empty()) throw InputError(quote(line) + " is not `key = value`");
  const Setting& setting = find_setting(table, canonical_name(key));
  return std::pair(&setting, value_before_comment(boost::trim_copy(line.substr(end + 1)), setting));
}

}  // namespace lockstep
