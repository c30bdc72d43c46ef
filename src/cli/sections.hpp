#pragma once

#include "lockstep/cli/commands.hpp"

namespace lockstep {

/// A command's settings in a manual, where each stands once.
struct Section {
  const Command& command;
  std::string title;
  SettingTable table;
};

template <class Use>
void each_section(Use use) {
  for (const Command& command : commands()) {
    if (command.name == "walk-forward") continue;
    CommandSettings settings;
    Section section{command, std::string(command.name), command.table(settings)};
    std::erase_if(section.table, [](const SettingGroup& group) { return !group.is_listed; });
    if (command.trains()) section.title += " and walk-forward";
    if (command.name == "backtest" || command.name == "predict") {
      section.title += ", besides those of the market and of one account";
      section.table.pop_back();
    }
    if (!section.table.empty()) use(section);
  }
}

}  // namespace lockstep
