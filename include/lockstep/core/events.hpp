#pragma once

#include <string_view>
#include "lockstep/core/metrics.hpp"

namespace lockstep {

// What a command tells on standard error: plain lines, or with LOCKSTEP_EVENTS=1 a line of JSON for
// each event. docs/formats.md describes those.

bool tells_events();

/// Tells of how the work goes. Only an event has the `figures`.
void tell(std::string_view event, std::string_view message, const Metrics& figures = {});
inline void tell_note(std::string_view message) { tell("note", message); }
inline void tell_warning(std::string_view message) { tell("warning", message); }
/// Tells why the command ends, with this exit status.
void tell_error(std::string_view message, int status);

}  // namespace lockstep
