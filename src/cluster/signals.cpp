#include "lockstep/cluster/signals.hpp"

#include <atomic>
#include <csignal>

namespace lockstep {
namespace {

std::atomic<bool> stop_requested = false;

}  // namespace

void catch_stop_signals() {
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) {
    struct sigaction action{};
    action.sa_handler = [](int) { stop_requested = true; };
    action.sa_flags = static_cast<int>(SA_RESTART | (signal == SIGINT ? SA_RESETHAND : 0));
    ::sigaction(signal, &action, nullptr);
  }
}

bool is_stop_requested() { return stop_requested; }

}  // namespace lockstep
