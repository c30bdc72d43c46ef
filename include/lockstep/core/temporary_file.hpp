#pragma once

#include <atomic>
#include <filesystem>

namespace lockstep {

/// The name of a file that goes when its owner does, or when a signal ends the process.
class TemporaryFile {
 public:
  /// Takes charge of `path`, a file that the caller is about to make.
  explicit TemporaryFile(std::filesystem::path path);
  /// Makes an empty file in the temporary folder.
  TemporaryFile();
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Removes all temporary files, for a process that ends without unwinding. It is signal-safe.
  static void remove_all();

 private:
  std::filesystem::path path_;
  std::atomic<char*>* entry_ = nullptr;  ///< This file's entry in the list that `remove_all` reads.
};

}  // namespace lockstep
