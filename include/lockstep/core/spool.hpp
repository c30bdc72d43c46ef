#pragma once

#include <filesystem>
#include <map>
#include <string_view>
#include <vector>

#include "lockstep/core/pending_file.hpp"
#include "lockstep/core/shard.hpp"

namespace lockstep {

/// Text that comes in one order and is to be written in another. It waits in a file that has no
/// name, and so cannot be left behind.
class Spool {
 public:
  /// Opens the spool's file beside `destination`, which is the path that errors name.
  explicit Spool(const std::filesystem::path& destination);

  void add(int key, std::string_view text);
  /// Writes the text in order of key, and within a key in the order that it was added.
  void write_to(PendingText& out);

 private:
  void check() const;

  std::filesystem::path destination_;
  std::fstream file_;
  std::int64_t size_ = 0;
  std::map<int, std::vector<Range>> pieces_;
};

}  // namespace lockstep
