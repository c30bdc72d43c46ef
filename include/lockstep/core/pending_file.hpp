#pragma once

#include <filesystem>
#include <functional>
#include <ostream>
#include <string_view>

namespace lockstep {

/// A file that is written under a temporary name, and appears whole or not at all.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path destination);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// Where to write.
  [[nodiscard]] const std::filesystem::path& path() const { return temporary_; }

  /// Syncs the file to disk, then gives it its name.
  void commit();

 private:
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
};

void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);
void sync_to_disk(const std::filesystem::path& path);
void write_text_file(const std::filesystem::path& path, std::string_view text);

}  // namespace lockstep
