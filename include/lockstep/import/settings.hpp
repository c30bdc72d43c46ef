#pragma once

#include <cstddef>
#include <string>

namespace lockstep {

inline constexpr std::size_t kMaxLineBytes = 1 << 20;
inline constexpr std::size_t kMaxSymbols = 100'000;
inline constexpr std::size_t kMaxSymbolBytes = 200;

/// What settles a file that could be read in two ways.
struct FormatSettings {
  std::string time_format;
  std::string timezone;
  bool decimal_comma = false;
  bool decimal_point = false;
};

struct ImportSettings {
  std::string columns;
  std::string extra;
  std::string symbol;
  std::string time_format;
  std::string timezone;
  bool decimal_comma = false;
  bool decimal_point = false;
  bool no_adjust = false;
  bool closes_only = false;
  std::string universe;

  [[nodiscard]] FormatSettings formats() const {
    return {time_format, timezone, decimal_comma, decimal_point};
  }
};

}  // namespace lockstep
