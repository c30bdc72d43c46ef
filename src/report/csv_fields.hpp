#pragma once

#include <fmt/format.h>

#include <string>

#include "lockstep/core/text.hpp"
#include "lockstep/data/dataset.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {

/// Formats onto the end of `out`.
template <class Format, class... Values>
void append(std::string& out, const Format& format, const Values&... values) {
  fmt::memory_buffer text;
  fmt::format_to(fmt::appender(text), format, values...);
  out.append(text.data(), text.size());
}

/// A bar's time, or its number where the data has no times.
inline std::string time_field(const Dataset& data, std::int64_t time) {
  return data.has_time() ? format_time(time) : fmt::to_string(time);
}

}  // namespace lockstep
