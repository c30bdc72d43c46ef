#pragma once

#include <string>

namespace lockstep {

// Every command and its settings, for people and for shells.

/// docs/settings.md.
std::string settings_page();
std::string man_page();
std::string bash_completion();

}  // namespace lockstep
