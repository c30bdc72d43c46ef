#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lockstep/import/time_reader.hpp"

namespace lockstep {

/// Finds a column's format from all its values: each drops the formats that it does not fit.
class TimeSurvey {
 public:
  /// A format that is `given` is the only candidate.
  explicit TimeSurvey(const std::string& given);

  /// Drops the formats that the text does not fit. False, and nothing changes, where it fits none
  /// that is left.
  bool add(std::string_view text, std::string_view clock = {});
  /// The text's time in each remaining format that fits it.
  std::vector<Stamp> readings(std::string_view text);
  bool fits(std::string_view text) { return !readings(text).empty(); }

  [[nodiscard]] bool is_decided() const { return candidates_.size() == 1; }
  /// The column's format. Throws where two formats fit all the values, and read them differently.
  [[nodiscard]] std::string format() const;

 private:
  struct Candidate {
    TimeReader reader;
    std::optional<Stamp> latest = {};
    std::int64_t first = 0;
    std::int64_t previous = 0;
    std::int64_t rises = 0;
    std::int64_t falls = 0;
    std::uint64_t sum = 0;

    [[nodiscard]] std::int64_t disorder() const { return std::min(rises, falls); }
    [[nodiscard]] std::int64_t span() const { return std::abs(previous - first); }
  };

  [[nodiscard]] const Candidate* find(std::string_view format) const;

  std::vector<Candidate> candidates_;
  std::string example_;
  double largest_ = 0;
};

}  // namespace lockstep
