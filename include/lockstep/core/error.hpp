#pragma once

#include <new>
#include <stdexcept>
#include <string>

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

/// A failure found in what the ranks have pooled, so the rank that reports it is not to blame.
class SharedFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One model's numbers have left their range. All its ranks throw it together, and other models can
/// go on.
class Diverged : public SharedFailure {
 public:
  /// `where` names the rank whose rows are at fault, if one is.
  explicit Diverged(const std::string& cause, const std::string& where = "")
      : SharedFailure("training diverged: " + cause + where), cause_(cause), where_(where) {}
  [[nodiscard]] const char* cause() const { return cause_.what(); }
  [[nodiscard]] const char* where() const { return where_.what(); }

 private:
  // Unlike strings, runtime_errors are copied without throwing.
  std::runtime_error cause_;
  std::runtime_error where_;
};

/// A signal has stopped the job at a checkpoint.
class Interrupted : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What a user is told of an exception.
inline const char* message_of(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of host memory"
                                                                : error.what();
}

}  // namespace lockstep
