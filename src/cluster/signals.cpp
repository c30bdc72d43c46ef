#include "lockstep/cluster/signals.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>

#include <unistd.h>
#include <thread>
#include "lockstep/core/error.hpp"
#include "lockstep/core/events.hpp"
#include "lockstep/core/temporary_file.hpp"

namespace lockstep {
namespace {

std::atomic<bool> stop_requested = false;

void handle(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  ::sigaction(signal, &action, nullptr);
}

void clean_up_and_end(int signal) {
  TemporaryFile::remove_all();
  handle(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

void clean_up_on_signals() {
  for (const int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM, SIGXCPU}) {
    // A signal that is ignored, as under nohup, stays ignored.
    if (struct sigaction now{};
        ::sigaction(signal, nullptr, &now) == 0 && now.sa_handler == SIG_DFL)
      handle(signal, clean_up_and_end);
  }
}

void catch_stop_signals() {
  for (const int signal : {SIGUSR1, SIGTERM, SIGINT}) {
    handle(signal, [](int caught) {
      stop_requested = true;
      if (caught == SIGINT) handle(SIGINT, clean_up_and_end);
    });
  }
}

bool is_stop_requested() { return stop_requested; }

void request_stop() { stop_requested = true; }

void end_process(const std::string& cause) {
  // A progress bar may have left its line open.
  if (!tells_events()) tell_note("");
  tell_error(cause, kFailed);
  TemporaryFile::remove_all();
  std::_Exit(kFailed);
}

void stop_at_end_of_input() {
  std::thread([] {
    for (char byte = 0; ::read(STDIN_FILENO, &byte, 1) > 0;) {
    }
    ::kill(::getpid(), SIGTERM);
  }).detach();
}

}  // namespace lockstep
