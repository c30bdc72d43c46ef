#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <ostream>
#include <string_view>

namespace lockstep {

/// Whether a file must outlast a power cut. One that can be made again need not wait for the disk.
enum class Sync { kYes, kNo };

/// A file that is written under a temporary name, and appears whole or not at all.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path destination);
  PendingFile(const PendingFile&) = delete;
  PendingFile& operator=(const PendingFile&) = delete;
  ~PendingFile();

  /// Where to write.
  [[nodiscard]] const std::filesystem::path& path() const { return temporary_; }

  /// Gives it its name.
  void commit(Sync sync = Sync::kYes);
  /// Whether a name is such a temporary one.
  static bool is_temporary(const std::filesystem::path& path);

 private:
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
};

/// A PendingFile of text.
class PendingText {
 public:
  explicit PendingText(const std::filesystem::path& destination)
      : destination_(destination), file_(destination), stream_(file_.path()) {}

  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }
  [[nodiscard]] std::ostream& stream() { return stream_; }
  void write(std::string_view text);
  void commit(Sync sync = Sync::kYes);

 private:
  std::filesystem::path destination_;
  PendingFile file_;
  std::ofstream stream_;
};

void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);
void sync_to_disk(const std::filesystem::path& path);
void write_text_file(const std::filesystem::path& path, std::string_view text,
                     Sync sync = Sync::kYes);

}  // namespace lockstep
