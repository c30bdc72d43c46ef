#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

namespace lockstep {

inline constexpr std::size_t kMaxLineBytes = 65'536;

using RecordHandler = std::function<void(std::int64_t line, std::span<const std::string> fields)>;

/// Calls `handle` for each record that is not empty, with the line on which it ends.
void read_csv_records(const std::filesystem::path& path, const RecordHandler& handle);

}  // namespace lockstep
