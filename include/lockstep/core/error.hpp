#pragma once

#include <stdexcept>

namespace lockstep {

enum ExitStatus : int { kDone = 0, kFailed = 1, kBadInput = 2 };

/// A fault in the arguments or files that the user gave. Any other exception is a failure.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace lockstep
