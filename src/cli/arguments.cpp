#include "lockstep/cli/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/program_options.hpp>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <system_error>

#include "lockstep/core/error.hpp"
#include "lockstep/core/text.hpp"
#include "lockstep/store/member_folder.hpp"

namespace lockstep {
namespace {

namespace po = boost::program_options;

constexpr unsigned kHelpWidth = 100;
/// To the parser a switch has a value, so that `--long-only=false` can override a file.
constexpr const char* kSwitchValue = "SWITCH";
constexpr std::uintmax_t kMaxConfigBytes = 1 << 20;
/// An abbreviation that works today would break a script once a second flag shares it.
constexpr int kStyle = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;

/// The parser needs each name once, and help shows it in each group that has it.
po::options_description describe(const SettingTable& table, bool takes_config, bool for_help) {
  po::options_description all(kHelpWidth);
  all.add_options()("help,h", "show this text");
  if (takes_config) {
    all.add_options()("config", po::value<std::string>()->value_name("FILE"), kConfigHelp);
  }
  for (const SettingGroup& group : table) {
    po::options_description section(group.title, kHelpWidth);
    for (const Setting& setting : group.settings) {
      if (!for_help && &find_setting(table, setting.name) != &setting) continue;
      const std::string flags = setting.name + (setting.is_output() ? ",o" : "");
      auto* value = po::value<std::string>()->value_name("X");

      if (setting.is_switch()) value->value_name(kSwitchValue);
      section.add_options()(flags.c_str(), value, setting.description().c_str());
    }
    all.add(section);
  }
  return all;
}

/// What joins the values of a setting that may be repeated. It is empty for any other.
std::string joiner_of(const Setting& setting) {
  if (setting.is_list()) return {Setting::kBetweenItems};
  return setting.name == "sweep"                                       ? "; "
         : setting.name.ends_with("-features") && !setting.is_switch() ? ","
                                                                       : "";
}

void set(SettingValues& values, const Setting& setting, const std::string& text) {
  const std::string joiner = joiner_of(setting);
  const bool adds = !joiner.empty() && values.contains(setting.name);
  values[setting.name] = adds ? values[setting.name] + joiner + text : text;
}

void read_config_line(const std::string& line, const SettingTable& table, SettingValues& values) {
  std::istringstream stream(line);
  for (const po::option& option : po::parse_config_file(stream, {}, true).options) {
    const Setting& setting = find_setting(table, canonical_name(option.string_key));
    std::string value = option.value.at(0);
    if (value.size() >= 2 && value.front() == value.back() &&
        (value[0] == '"' || value[0] == '\'')) {
      value = value.substr(1, value.size() - 2);
    }
    assign(table, setting.name, value);
    if (values.contains(setting.name) && joiner_of(setting).empty())
      throw InputError(setting.name + " is set twice");
    set(values, setting, value);
  }
}

struct Configuration {
  SettingValues values;
  bool is_stored = false;  ///< A run wrote it, with every setting, used or not.
};

/// Lines are parsed one by one, so that an error can name its line. Section titles thus mean
/// nothing.
Configuration read_config(const std::string& path, const SettingTable& table) {
  std::ifstream stream(path);
  if (!stream)
    throw InputError(fmt::format("{}: {}", path, std::generic_category().message(errno)));
  if (std::filesystem::is_directory(path)) throw InputError(path + ": not a file");
  if (std::filesystem::is_regular_file(path) &&
      std::filesystem::file_size(path) > kMaxConfigBytes) {
    throw InputError(path + ": too large for a configuration file, whose limit is 1 MiB");
  }
  Configuration file;
  std::string line;
  for (int number = 1; std::getline(stream, line); ++number) {
    if (number == 1 && line.starts_with("\xEF\xBB\xBF")) line.erase(0, 3);
    if (number == 1) file.is_stored = line.starts_with(MemberFolder::kConfigurationTitle);
    if (line.starts_with(';')) continue;
    try {
      read_config_line(line, table, file.values);
    } catch (const po::error&) {
      throw InputError(
          fmt::format("{}, line {}: {} is not `key = value`", path, number, quote(line)));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}, line {}: {}", path, number, error.what()));
    }
  }
  return file;
}

std::vector<po::option> split_words(std::span<const std::string> words, const SettingTable& table,
                                    bool takes_config) {
  const po::options_description flags = describe(table, takes_config, false);
  std::vector<std::string> spelled(words.begin(), words.end());
  for (std::string& word : spelled) {
    if (!word.starts_with("--")) continue;
    const std::size_t end = std::min(word.find('='), word.size());
    const std::string name = canonical_name(word.substr(2, end - 2));
    const auto known = settings_named(table, name);
    const bool is_bare_switch = !known.empty() && known[0]->is_switch() && end == word.size();
    word = "--" + (known.empty() ? name : known[0]->name) +
           (is_bare_switch ? "=true" : word.substr(end));
  }
  try {
    return po::command_line_parser(spelled).options(flags).style(kStyle).run().options;
  } catch (const po::unknown_option& error) {
    std::vector<std::string> names;
    for (const auto& flag : flags.options()) names.push_back("--" + flag->long_name());
    const std::string word = error.get_option_name();
    throw InputError(fmt::format("unknown flag {}; did you mean {}?", quote(word),
                                 nearest_word(word.substr(0, word.find('=')), names)));
  } catch (const po::error& error) {
    throw InputError(error.what());
  }
}

}  // namespace

Arguments parse_arguments(std::span<const std::string> words, const SettingTable& table,
                          bool takes_config) {
  Arguments arguments;
  SettingValues from_files;
  for (const po::option& option : split_words(words, table, takes_config)) {
    const std::string value = option.value.empty() ? "" : option.value[0];
    if (option.position_key >= 0) {
      arguments.operands.push_back(value);
    } else if (option.string_key == "help") {
      arguments.help = true;
    } else if (option.string_key == "config") {
      const Configuration file = read_config(value, table);
      for (const auto& [name, text] : file.values) {
        from_files[name] = text;
        if (!file.is_stored) arguments.chosen.insert(name);
      }
    } else {
      arguments.chosen.insert(option.string_key);
      set(arguments.values, find_setting(table, option.string_key), value);
    }
  }
  arguments.values.merge(from_files);
  assign_all(table, arguments.values);
  return arguments;
}

std::string describe_flags(const SettingTable& table, bool takes_config) {
  std::ostringstream text;
  text << describe(table, takes_config, true);
  return boost::replace_all_copy(text.str(), kSwitchValue,
                                 std::string(std::strlen(kSwitchValue), ' '));
}

}  // namespace lockstep
