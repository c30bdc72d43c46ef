#pragma once

#include <filesystem>
#include <memory>

namespace lockstep {

/// A file as it was at one moment, so as to notice that another program has written to it since.
class FileStamp {
 public:
  explicit FileStamp(const std::filesystem::path& path);

  /// Whether the file itself has changed, so that new reads may not fit earlier ones.
  [[nodiscard]] bool is_changed() const;
  /// Whether the file has changed, or its name now belongs to another file or to none.
  [[nodiscard]] bool is_changed_or_replaced() const;

 private:
  struct Opened;
  std::shared_ptr<const Opened> opened_;
};

}  // namespace lockstep
