#pragma once

#include <string>

#include "support/scratch.hpp"

namespace lockstep::inline support {

struct Result {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs the built program in a scratch folder, as a user would.
class Executable : public Scratch {
 public:
  /// More ranks than one run under mpirun.
  [[nodiscard]] Result run(const std::string& arguments, int ranks = 1) const;
  /// Throws unless the program succeeds.
  Result must(const std::string& arguments, int ranks = 1) const;

  /// A value of `inspect --json`, by a JSON pointer such as "/test/sharpe".
  [[nodiscard]] std::string text(const std::string& path, const std::string& pointer) const;
  [[nodiscard]] double number(const std::string& path, const std::string& pointer) const;
  [[nodiscard]] std::string fingerprint(const std::string& run) const {
    return text(run, "/fingerprint");
  }
};

}  // namespace lockstep::inline support
