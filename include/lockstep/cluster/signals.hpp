// The ways in which a process is ended from outside, or ends without unwinding.
#pragma once

#include <string>

namespace lockstep {

/// Makes signals that end the process first remove its unfinished files.
void clean_up_on_signals();

/// From now on, SIGUSR1, SIGTERM and SIGINT only ask for a stop. A second SIGINT ends the process.
void catch_stop_signals();
bool is_stop_requested();
/// Does what those signals do, for a stop that another rank has asked for.
void request_stop();

/// Prints the cause and fails at once, since unwinding would wait for a missing rank again.
[[noreturn]] void end_process(const std::string& cause);

/// From now on, the end of standard input counts as SIGTERM. A caller that holds a pipe to it thus
/// takes the job along when it dies, whatever launcher stands between.
void stop_at_end_of_input();

}  // namespace lockstep
