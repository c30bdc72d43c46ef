#include "lockstep/cli/standard_output.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>

namespace lockstep {
namespace {

int results_descriptor = STDOUT_FILENO;

}  // namespace

void divert_standard_output() {
  const int copy = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (copy >= 0 && ::dup2(STDERR_FILENO, STDOUT_FILENO) >= 0) results_descriptor = copy;
}

void restore_standard_output() {
  if (results_descriptor == STDOUT_FILENO) return;
  std::fflush(stdout);
  ::dup2(results_descriptor, STDOUT_FILENO);
  ::close(std::exchange(results_descriptor, STDOUT_FILENO));
}

void print_result(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(results_descriptor, text.data(), text.size());
    if (written < 0)
      throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
    text.remove_prefix(written);
  }
}

}  // namespace lockstep
