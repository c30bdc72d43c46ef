#include <fmt/ranges.h>

#include <set>

#include "lockstep/cli/commands.hpp"
#include "lockstep/cli/manual.hpp"

namespace lockstep {
namespace {

/// The completion script. Where it offers nothing, bash offers the names of files.
constexpr const char* kScript =
    R"(# Completion for bash. `lockstep settings --format bash` writes it.
_lockstep() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} before=${{COMP_WORDS[COMP_CWORD - 1]}} offered=
  [[ $word == = ]] && word=
  [[ $before == = ]] && before=${{COMP_WORDS[COMP_CWORD - 2]}}
  [[ $word == -* ]] && before=-
  if ((COMP_CWORD == 1)); then
    offered='--help --version {}'
  else
    case "${{COMP_WORDS[1]}} $before" in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$word")
}}
complete -o default -F _lockstep lockstep
)";

std::string cases_of(const Command& command) {
  std::string cases;
  const auto offer = [&](const std::string& before, const auto& words) {
    cases +=
        fmt::format("    '{} {}') offered='{}' ;;\n", command.name, before, fmt::join(words, " "));
  };
  std::set<std::string> flags{"--help"};
  if (command.trains()) flags.insert("--config");
  CommandSettings settings;
  for (const SettingGroup& group : command.table(settings)) {
    for (const Setting& setting : group.settings) {
      flags.insert("--" + setting.name);
      if (!setting.choices.empty()) offer("--" + setting.name, setting.choices);
    }
  }
  offer("-", flags);
  return cases;
}

}  // namespace

std::string bash_completion() {
  std::vector<std::string_view> names;
  std::string cases;
  for (const Command& command : commands()) {
    names.push_back(command.name);
    cases += cases_of(command);
  }
  return fmt::format(fmt::runtime(kScript), fmt::join(names, " "), cases);
}

}  // namespace lockstep
