#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "lockstep/core/text.hpp"
#include "lockstep/market/settings.hpp"

namespace lockstep {

/// One row of a command's table of settings: a flag and a configuration key, bound to a field.
struct Setting {
  using Field =
      std::variant<bool*, int*, std::int64_t*, double*, std::optional<int>*, std::optional<double>*,
                   Bytes*, SideSize*, std::string*, std::vector<std::string>*>;
  /// Between the values of a flag that is repeated to make a list.
  static constexpr char kBetweenItems = '\x1F';

  struct Bounds {
    double least = 0;
    double most = 0;
  };

  enum class Scope {
    kRun,         ///< Decides the result, so a resume may not change it.
    kAdjustable,  ///< Stored, and a resume may change it.
    kCommand,     ///< Holds for one command, and is not stored.
  };

  std::string name;
  Field field;
  std::string help;
  /// The range of a number. A text setting that has bounds takes a number beside its choices.
  Bounds bounds = {};
  Scope scope = Scope::kRun;
  /// The values that a text setting allows; empty where any will do.
  std::vector<std::string> choices = {};
  std::vector<std::string> aliases = {};

  [[nodiscard]] bool is_switch() const { return std::holds_alternative<bool*>(field); }
  [[nodiscard]] bool is_list() const {
    return std::holds_alternative<std::vector<std::string>*>(field);
  }
  /// Whether `-o` stands for this setting.
  [[nodiscard]] bool is_output() const { return name.starts_with("out"); }
  /// The setting's help, with its choices, aliases and present value.
  [[nodiscard]] std::string description() const;
  /// The value as text, or empty where there is none. Assigning that text gives the same bits
  /// again.
  [[nodiscard]] std::string text() const;
  void assign(const std::string& text) const;
};

struct SettingGroup {
  std::string title;
  std::vector<Setting> settings;
  /// The learners that the group is for; empty for all. Groups for different learners may share a
  /// name.
  std::vector<std::string> algos = {};
  bool is_listed = true;  ///< False where help and the manual show its settings in other groups.

  /// The title, with the learners.
  [[nodiscard]] std::string heading() const;
};

using SettingTable = std::vector<SettingGroup>;

/// A setting's name in lower case and with `-` for `_`, since neither makes a difference.
std::string canonical_name(std::string name);

/// The groups that apply to one learner.
SettingTable table_for(SettingTable table, const std::string& algo);

/// The settings with this name or alias.
std::vector<const Setting*> settings_named(const SettingTable& table, std::string_view name);
/// The first setting with this name or alias. Throws for an unknown name, and suggests the nearest.
const Setting& find_setting(const SettingTable& table, std::string_view name);
/// Assigns to each setting of that name, and throws unless one takes the text.
void assign(const SettingTable& table, const std::string& name, const std::string& text);
void assign_all(const SettingTable& table, const SettingValues& values);

}  // namespace lockstep
