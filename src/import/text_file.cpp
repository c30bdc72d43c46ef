#include "lockstep/import/text_file.hpp"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <system_error>
#include <utility>

#include "lockstep/core/error.hpp"
#include "lockstep/import/settings.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

constexpr unsigned kReadBytes = 1 << 16;
constexpr std::size_t kTopLines = 200;
constexpr std::size_t kTopBytes = 1 << 21;

bool succeeds(std::array<std::string, 3> words) {
  const std::array<char*, 4> pointers{words[0].data(), words[1].data(), words[2].data(), nullptr};
  pid_t child = 0;
  int status = 0;
  return ::posix_spawn(&child, pointers[0], nullptr, nullptr, pointers.data(), environ) == 0 &&
         ::waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

void refuse_line(std::int64_t line, const std::string& cause) {
  throw InputError(fmt::format("line {}: {}", line, cause));
}

TextFile::TextFile(const fs::path& path) : path_(path) {
  if (fs::exists(path) && !fs::is_regular_file(path))
    throw InputError("it is read twice, so it must be a file and not a pipe");
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw InputError(std::generic_category().message(errno));
  std::string magic(6, ' ');
  stream.read(magic.data(), std::ssize(magic));
  if (magic.starts_with("PK\3\4"))
    throw InputError("a zip archive or a workbook; unpack it, or save it as CSV");
  if (magic.starts_with("PAR1")) convert("parquet");
  if (magic == "ARROW1") convert("feather");
}

TextFile::~TextFile() {
  std::error_code ignored;
  if (is_converted_) fs::remove(path_, ignored);
}

void TextFile::convert(const char* format) {
  const fs::path converter = fs::read_symlink("/proc/self/exe").replace_filename("lockstep-arrow");
  if (!fs::exists(converter)) {
    throw InputError(fmt::format(
        "this build has no Apache Arrow; convert the file first: python3 -c \"import sys, pandas; "
        "pandas.read_{}(sys.argv[1]).to_csv('bars.csv')\" FILE",
        format));
  }
  std::string temporary = fs::temp_directory_path() / "lockstep-XXXXXX";
  const int descriptor = ::mkstemp(temporary.data());
  if (descriptor < 0)
    throw std::system_error(errno, std::generic_category(), "cannot write " + temporary);
  ::close(descriptor);
  if (!succeeds({converter, path_, temporary})) {
    std::string cause;
    std::getline(std::ifstream(temporary), cause);
    fs::remove(temporary);
    throw InputError(fmt::format("cannot be read as {}: {}", format, cause));
  }
  path_ = temporary;
  is_converted_ = true;
}

Lines::Lines(const TextFile& file) : file_(gzopen(file.path().c_str(), "rb"), gzclose) {}

bool Lines::fill() {
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + kReadBytes);
  const int count = gzread(file_.get(), &buffer_[kept], kReadBytes);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (count < 0 || status != Z_OK) throw InputError("the gzip data is cut off or damaged");
  buffer_.resize(kept + count);
  return count > 0;
}

std::optional<std::string_view> Lines::next() {
  while (true) {
    const std::string_view rest = std::string_view(buffer_).substr(start_);
    const std::size_t length =
        std::ranges::find_if(rest, [](char c) { return c == '\n' || c == '\r' || c == 0; }) -
        rest.begin();
    if (length > kMaxLineBytes)
      refuse_line(number_ + 1, fmt::format("longer than the limit of {} bytes", kMaxLineBytes));
    if (length == rest.size()) {
      if (fill()) continue;
      if (length == 0) return std::nullopt;
      buffer_ += '\n';
      continue;
    }
    if (rest[length] == 0)
      refuse_line(
          number_ + 1,
          "it has zero bytes, as UTF-16 and binary files do; save the file as CSV in UTF-8");
    start_ += length + 1;
    const bool ends_pair = std::exchange(after_return_, rest[length] == '\r') && rest[0] == '\n';
    number_ += ends_pair ? 0 : 1;
    std::string_view line = rest.substr(0, length);
    // Files that were joined end to end have a byte-order mark each.
    if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    if (line.find_first_not_of(" \t,;|\"\x1A") != std::string_view::npos) return line;
  }
}

std::vector<Line> read_top(const TextFile& file) {
  std::vector<Line> top;
  Lines lines(file);
  for (std::size_t bytes = 0; top.size() < kTopLines && (bytes < kTopBytes || top.size() < 8);) {
    const auto text = lines.next();
    if (!text) break;
    top.push_back({lines.number(), std::string(*text)});
    bytes += text->size();
  }
  return top;
}

void blame_file(const fs::path& path, const InputError& error) {
  const bool has_line = std::string_view(error.what()).starts_with("line ");
  throw InputError(fmt::format("{}{} {}", path.string(), has_line ? ',' : ':', error.what()));
}

}  // namespace lockstep
