#pragma once

#include <string>

namespace lockstep {

/// Every command's settings, as the page docs/settings.md.
std::string settings_page();

}  // namespace lockstep
