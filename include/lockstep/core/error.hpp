#pragma once

#include <stdexcept>

namespace lockstep {

enum ExitStatus : int { kDone = 0, kFailed = 1, kBadInput = 2, kInterrupted = 75 };

/// A fault in the arguments or files that the user gave. Any other exception is a failure.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// More memory was asked for than the device or its limit has.
class OutOfRoom : public InputError {
 public:
  using InputError::InputError;
};

/// Found in what the ranks have pooled, so the one that reports it is not to blame.
class SharedFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A signal has stopped the job at a checkpoint. All ranks throw it together.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace lockstep
