#pragma once

namespace lockstep {

/// From now on SIGUSR1, SIGTERM and SIGINT ask for a stop. A second SIGINT ends the process.
void catch_stop_signals();

/// On this rank.
bool is_stop_requested();

}  // namespace lockstep
