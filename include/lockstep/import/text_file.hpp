#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/core/error.hpp"
#include "lockstep/core/temporary_file.hpp"
#include "lockstep/import/fields.hpp"
#include "lockstep/import/frame.hpp"

struct gzFile_s;

namespace lockstep {

/// A user's file as text that can be read more than once. Parquet and Feather become a temporary
/// frame, and text in another encoding a temporary file. Errors do not name the file: the caller
/// does.
class TextFile {
 public:
  TextFile(const std::filesystem::path& path, const std::string& encoding);

  [[nodiscard]] const std::filesystem::path& path() const {
    return converted_ ? converted_->path() : path_;
  }
  /// Whether the file is a frame, whose columns have types, so its numbers have decimal points.
  [[nodiscard]] bool is_frame() const { return is_frame_; }

 private:
  void convert(const char* format);
  void recode(const std::string& encoding);

  std::filesystem::path path_;
  std::optional<TemporaryFile> converted_;
  bool is_frame_ = false;
};

/// Refuses a name that iconv does not know.
void check_encoding(const std::string& encoding);

/// The lines of a text file, gzipped or not, without the blank ones.
class Lines {
 public:
  explicit Lines(const TextFile& file);

  /// The next line, or none at the end. The view is valid until the next call.
  std::optional<std::string_view> next();
  /// The number of the latest line, from 1.
  [[nodiscard]] std::int64_t number() const { return number_; }
  /// Whether the file ends in the latest line, with no line break.
  [[nodiscard]] bool is_unended() const { return is_unended_; }

 private:
  bool fill();

  std::shared_ptr<gzFile_s> file_;
  std::optional<Frame> frame_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::int64_t number_ = 0;
  bool after_return_ = false;
  bool is_unended_ = false;
};

struct Line {
  std::int64_t number = 0;
  std::string text;
};

/// The lines among which a file's header is looked for.
std::vector<Line> read_top(const TextFile& file);

/// Throws the error again, with the file's name in front.
[[noreturn]] void blame_file(const std::filesystem::path& path, const InputError& error);

/// Throws an InputError whose message begins with the line.
[[noreturn]] void refuse_line(std::int64_t line, const std::string& cause);

}  // namespace lockstep
