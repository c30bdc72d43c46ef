#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <ostream>
#include <string_view>

#include "lockstep/core/temporary_file.hpp"

namespace lockstep {

/// Whether a file must outlast a power cut. One that can be made again need not wait for the disk.
enum class Sync { kYes, kNo };

/// A file that is written under a temporary name, and appears whole or not at all. It is written
/// through symbolic links, and takes the mode of the file that it replaces. A pipe, a device or an
/// open stream is not replaced, but gets the bytes.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path destination);

  /// The temporary path to write to.
  [[nodiscard]] const std::filesystem::path& path() const { return temporary_.path(); }
  [[nodiscard]] const std::filesystem::path& destination() const { return destination_; }
  /// The plain file that the destination leads to, which need not exist yet. A stream has none.
  [[nodiscard]] const std::optional<std::filesystem::path>& target() const { return target_; }

  /// Moves the finished file to its destination.
  void commit(Sync sync = Sync::kYes);
  /// Whether `path` is the temporary name of a PendingFile.
  static bool is_temporary(const std::filesystem::path& path);

 private:
  std::filesystem::path destination_;
  std::optional<std::filesystem::path> target_;
  TemporaryFile temporary_;
};

/// A PendingFile of text.
class PendingText {
 public:
  explicit PendingText(const std::filesystem::path& destination);

  [[nodiscard]] const std::filesystem::path& path() const { return file_.path(); }
  [[nodiscard]] std::ostream& stream() { return stream_; }
  void write(std::string_view text);
  /// Puts all the text on the disk, so that `commit` needs no more room.
  void finish();
  void commit(Sync sync = Sync::kYes);

 private:
  PendingFile file_;
  std::ofstream stream_;
};

void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);
/// Renames a user's file that is in the way, as x.csv to x.1.csv, and warns that it was not `ours`.
void keep_under_new_name(const std::filesystem::path& path, std::string_view ours);
void sync_to_disk(const std::filesystem::path& path);
void write_text_file(const std::filesystem::path& path, std::string_view text,
                     Sync sync = Sync::kYes);

/// Removes a file or folder that is no longer needed, as far as it can. On NFS, a file that is
/// still open leaves a stub that keeps its folder, and that is no reason to fail.
void tidy_away(const std::filesystem::path& path);

}  // namespace lockstep
