#include "lockstep/config/setting.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <cmath>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"

namespace lockstep {
namespace {

/// Reads a setting's text into its field, whatever the field's type.
struct Assign {
  const Setting& setting;
  const std::string& text;

  [[noreturn]] void refuse(const std::string& wanted) const {
    throw InputError(fmt::format("--{} must be {}, not {}", setting.name, wanted, quote(text)));
  }

  [[nodiscard]] double number(bool whole) const {
    const auto [least, most] = setting.bounds;
    const std::optional<double> value = parse_real(text);
    if (value && *value >= least && *value <= most && (!whole || *value == std::floor(*value))) {
      return *value + 0.0;  // Minus zero would be stored as another text.
    }
    refuse(fmt::format("a {}number from {} to {}", whole ? "whole " : "", least, most));
  }

  void operator()(int* field) const { *field = static_cast<int>(number(true)); }
  void operator()(std::int64_t* field) const { *field = static_cast<std::int64_t>(number(true)); }
  void operator()(double* field) const { *field = number(false); }
  void operator()(std::optional<int>* field) const {
    *field = text.empty() ? std::nullopt : std::optional(static_cast<int>(number(true)));
  }
  void operator()(std::optional<double>* field) const {
    *field = text.empty() ? std::nullopt : std::optional(number(false));
  }

  void operator()(Bytes* field) const {
    const std::optional<Bytes> bytes = parse_bytes(text);
    if (!bytes) refuse("a size such as 512M or 2G");
    *field = *bytes;
  }

  void operator()(SideSize* field) const {
    const std::optional<SideSize> size = SideSize::parse(text);
    if (!size) refuse("a whole number of symbols, or a share of them such as 0.1 or 10%");
    *field = *size;
  }
  void operator()(bool* field) const {
    const auto is = [&](const char* word) { return boost::iequals(text, word); };
    *field = is("true") || is("yes") || is("on") || is("1");
    if (!*field && !is("false") && !is("no") && !is("off") && !is("0")) refuse("true or false");
  }

  void operator()(std::vector<std::string>* field) const {
    boost::split(*field, text, [](char letter) { return letter == Setting::kBetweenItems; });
    std::erase(*field, "");
  }

  void operator()(std::string* field) const {
    const std::vector<std::string>& choices = setting.choices;
    *field = choices.empty() ? text : boost::to_lower_copy(text);
    if (!choices.empty() && *field == "optimize") *field = "optimise";
    if (choices.empty() || std::ranges::count(choices, *field) > 0) return;
    const bool takes_number = setting.bounds.most > 0;
    if (!takes_number || !parse_real(text))
      refuse(fmt::format("{}{}", takes_number ? "a number or " : "", fmt::join(choices, " or ")));
    // A number whose bounds start at 1 is a count.
    *field = fmt::to_string(number(setting.bounds.least == 1));
  }
};

struct Show {
  std::string operator()(const auto* field) const { return fmt::to_string(*field); }
  std::string operator()(SideSize* field) const { return field->text(); }
  std::string operator()(Bytes* field) const { return fmt::to_string(field->count); }
  std::string operator()(std::vector<std::string>* field) const {
    return fmt::to_string(fmt::join(*field, std::string(1, Setting::kBetweenItems)));
  }
  template <class Number>
  std::string operator()(std::optional<Number>* field) const {
    return *field ? fmt::to_string(**field) : "";
  }
};

}  // namespace

std::string Setting::text() const { return std::visit(Show{}, field); }

std::string Setting::description() const {
  std::string all = help;
  if (!choices.empty()) all += fmt::format(": {}", fmt::join(choices, ", "));
  if (!aliases.empty()) all += fmt::format(" (or {})", fmt::join(aliases, ", "));
  return is_switch() || text().empty() ? all : all + " [" + text() + "]";
}

void Setting::assign(const std::string& text) const { std::visit(Assign{*this, text}, field); }

std::string SettingGroup::heading() const {
  return algos.empty() ? title : fmt::format("{} ({})", title, fmt::join(algos, ", "));
}

std::string canonical_name(std::string name) {
  std::ranges::replace(name, '_', '-');
  return boost::to_lower_copy(name);
}

SettingTable table_for(SettingTable table, const std::string& algo) {
  std::erase_if(table, [&](const SettingGroup& group) {
    return !group.algos.empty() && std::ranges::count(group.algos, algo) == 0;
  });
  return table;
}

std::vector<const Setting*> settings_named(const SettingTable& table, std::string_view name) {
  std::vector<const Setting*> found;
  for (const SettingGroup& group : table) {
    for (const Setting& setting : group.settings) {
      if (setting.name == name || std::ranges::count(setting.aliases, name) > 0)
        found.push_back(&setting);
    }
  }
  return found;
}

const Setting& find_setting(const SettingTable& table, std::string_view name) {
  if (const auto found = settings_named(table, name); !found.empty()) return *found[0];
  std::vector<std::string> names;
  for (const SettingGroup& group : table) {
    for (const Setting& setting : group.settings) names.push_back(setting.name);
  }
  throw InputError(fmt::format("unknown setting {}{}", quote(name), did_you_mean(name, names)));
}

void assign(const SettingTable& table, const std::string& name, const std::string& text) {
  const Setting& first = find_setting(table, name);
  bool is_taken = false;
  for (const Setting* setting : settings_named(table, name)) {
    try {
      setting->assign(text);
      is_taken = true;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): one of them says why, below
    }
  }
  if (is_taken) return;
  // Learners share names, with other bounds, so that of the chosen one comes first.
  for (const Setting* algo : settings_named(table, "algo")) {
    const SettingTable own = table_for(table, algo->text());
    for (const Setting* setting : settings_named(own, name)) setting->assign(text);
  }
  first.assign(text);
}

void assign_all(const SettingTable& table, const SettingValues& values) {
  for (const auto& [name, text] : values) assign(table, name, text);
}

}  // namespace lockstep
