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

#include "lockstep/config/config_line.hpp"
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
/// Flags cannot be abbreviated: an abbreviation would break a script once a second flag shares it.
constexpr int kStyle = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;

/// The parser needs each name once, and help shows it in each group that has it.
po::options_description describe(const SettingTable& table, bool takes_config, bool for_help) {
  po::options_description all(kHelpWidth);
  all.add_options()("help,h", "show this text");
  if (takes_config) {
    all.add_options()("config", po::value<std::string>()->value_name("FILE"), kConfigHelp);
  }
  for (const SettingGroup& group : table) {
    if (for_help && !group.is_listed) continue;
    po::options_description section(group.heading(), kHelpWidth);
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

struct Configuration {
  SettingValues values;
  bool is_stored = false;  ///< A run wrote the file, with every setting, used or not.
};

/// Reads a configuration file, and ignores its section titles.
Configuration read_config(const std::string& path, const SettingTable& table) {
  std::ifstream stream(path);
  if (!stream)
    throw InputError(fmt::format("{}: {}", path, std::generic_category().message(errno)));
  if (std::filesystem::is_directory(path)) throw InputError(path + ": not a file");
  std::string text(kMaxConfigBytes + 1, ' ');
  text.resize(stream.read(text.data(), std::ssize(text)).gcount());
  if (text.size() > kMaxConfigBytes) {
    throw InputError(path + ": too large for a configuration file, whose limit is 1 MiB");
  }
  Configuration file;

  boost::replace_all(text, "\r\n", "\n");
  std::vector<std::string> lines;
  boost::split(lines, text, [](char letter) { return letter == '\n' || letter == '\r'; });
  file.is_stored = lines[0].find(MemberFolder::kConfigurationTitle) <= std::strlen("\uFEFF");
  for (std::size_t number = 1; number <= lines.size(); ++number) {
    try {
      const auto entry = read_config_line(lines[number - 1], table);
      if (!entry) continue;
      const auto& [setting, value] = *entry;
      assign(table, setting->name, value);
      if (file.values.contains(setting->name) && joiner_of(*setting).empty())
        throw InputError(setting->name + " is set twice");
      set(file.values, *setting, value);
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
    for (const auto& flag : flags.options()) names.push_back(flag->long_name());
    const std::string word = error.get_option_name();
    const std::string near = did_you_mean(
        boost::trim_left_copy_if(word.substr(0, word.find('=')), boost::is_any_of("-")), names,
        "--");
    throw InputError(fmt::format("unknown flag {}{}", quote(word),
                                 near.empty() ? "; --help lists this command's flags" : near));
  } catch (const po::error& error) {
    throw InputError(error.what());
  }
}

}  // namespace

Arguments parse_arguments(std::span<const std::string> words, const SettingTable& table,
                          bool takes_config) {
  Arguments arguments;
  SettingValues from_files;
  const std::vector<po::option> options = split_words(words, table, takes_config);
  for (const po::option& option : options) {
    if (option.string_key == "algo") assign(table, "algo", option.value.at(0));
  }
  for (const po::option& option : options) {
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
