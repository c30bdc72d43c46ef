#include "lockstep/import/text_file.hpp"

#include <fmt/format.h>
#include <iconv.h>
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
#include "lockstep/core/text.hpp"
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

std::shared_ptr<void> converter_from(const std::string& encoding) {
  iconv_t converter = ::iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    throw InputError(
        fmt::format("--encoding {} is not known; `iconv --list` has the names", quote(encoding)));
  return {converter, ::iconv_close};
}

/// Appends a file's next bytes, unpacked. False at its end.
bool read_more(gzFile file, std::string& buffer) {
  const std::size_t kept = buffer.size();
  buffer.resize(kept + kReadBytes);
  const int count = gzread(file, &buffer[kept], kReadBytes);
  int status = Z_OK;
  gzerror(file, &status);
  if (count < 0 || status != Z_OK) throw InputError("the gzip data is cut off or damaged");
  buffer.resize(kept + count);
  return count > 0;
}

}  // namespace

void check_encoding(const std::string& encoding) { converter_from(encoding); }

void refuse_line(std::int64_t line, const std::string& cause) {
  throw InputError(fmt::format("line {}: {}", line, cause));
}

TextFile::TextFile(const fs::path& path, const std::string& encoding) : path_(path) {
  if (fs::exists(path) && !fs::is_regular_file(path))
    throw InputError("it is read twice, so it must be a file and not a pipe");
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw InputError(std::generic_category().message(errno));
  std::string magic(6, ' ');
  stream.read(magic.data(), std::ssize(magic));
  if (magic.starts_with("PK\3\4"))
    throw InputError("a zip archive or a workbook; unpack it, or save it as CSV");
  if (magic[0] == '\x80' && magic[1] >= 2 && magic[1] <= 5)
    throw InputError("a Python pickle; save its frame with to_parquet or to_csv");
  if (magic.starts_with("PAR1")) convert("parquet");
  if (magic == "ARROW1") convert("feather");
  is_frame_ = converted_ || (magic.starts_with("\x89HDF") && Frame::is_frame(path));
  if (!is_frame_ && !encoding.empty()) recode(encoding);
}

void TextFile::recode(const std::string& encoding) {
  const std::shared_ptr<void> converter = converter_from(encoding);
  const std::shared_ptr<gzFile_s> in(gzopen(path_.c_str(), "rb"), gzclose);
  std::ofstream out(converted_.emplace().path(), std::ios::binary);
  std::string from;
  std::string to(std::size_t{8} * kReadBytes, ' ');
  // What is left of a block is a character that the next block completes.
  for (bool is_valid = true; is_valid && read_more(in.get(), from);) {
    std::array ends{from.data(), to.data()};
    std::array left{from.size(), to.size()};
    is_valid = ::iconv(converter.get(), ends.data(), left.data(), &ends[1], &left[1]) != SIZE_MAX ||
               errno == EINVAL;
    out.write(to.data(), ends[1] - to.data());
    from.erase(0, from.size() - left[0]);
  }
  if (!from.empty())
    throw InputError(fmt::format("it is cut off, or not in the --encoding {}", quote(encoding)));
  if (!out.flush())
    throw std::system_error(errno, std::generic_category(), "cannot write " + path().string());
}

void TextFile::convert(const char* format) {
  const fs::path converter = fs::read_symlink("/proc/self/exe").replace_filename("lockstep-arrow");
  if (!fs::exists(converter)) {
    throw InputError(fmt::format(
        "this build has no Apache Arrow; convert the file first: python3 -c \"import sys, pandas; "
        "pandas.read_{}(sys.argv[1]).to_csv('bars.csv')\" FILE",
        format));
  }
  if (succeeds({converter, path_, converted_.emplace().path()})) return;
  std::string cause;
  std::getline(std::ifstream(path()), cause);
  throw InputError(fmt::format("cannot be read as {}: {}", format, cause));
}

Lines::Lines(const TextFile& file) {
  if (file.is_frame()) frame_.emplace(file.path());
  if (!file.is_frame()) file_.reset(gzopen(file.path().c_str(), "rb"), gzclose);
}

bool Lines::fill() {
  buffer_.erase(0, std::exchange(start_, 0));
  return read_more(file_.get(), buffer_);
}

std::optional<std::string_view> Lines::next() {
  if (frame_) {
    const bool has_titles = ++number_ < Frame::kFirstRowsLine;
    if (!has_titles && !frame_->go_to(number_)) return std::nullopt;
    return buffer_ = frame_->line_text(has_titles);
  }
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
      is_unended_ = true;
      continue;
    }
    if (rest[length] == 0)
      refuse_line(
          number_ + 1,
          "it has zero bytes, as UTF-16 and binary files do; --encoding utf-16 reads the first");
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
