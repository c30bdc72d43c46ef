#include <string>
#include <vector>

#include "lockstep/cli/dispatch.hpp"
#include "lockstep/cli/standard_output.hpp"

namespace {

/// The loader calls this function before it initialises any library.
[[gnu::used, gnu::section(".preinit_array")]] const auto kFirstCall =
    lockstep::divert_standard_output;

}  // namespace

int main(int argc, char** argv) {
  return lockstep::run_program(std::vector<std::string>(argv + 1, argv + argc));
}
