#pragma once

#include <string>

namespace lockstep {

// Every command and its settings, for people and for shells.

/// The text of docs/settings.md.
std::string settings_page();
std::string man_page();
std::string bash_completion();
/// For the Python package: its signatures and docstrings, and its types.
std::string settings_json();
std::string python_stubs();

}  // namespace lockstep
