#include "lockstep/data/csv_records.hpp"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <string_view>
#include <system_error>
#include <vector>

#include "lockstep/core/error.hpp"

namespace lockstep {
namespace {

/// libcsv, fed a line at a time so that no exception has to pass through its callbacks.
class Splitter {
 public:
  Splitter() { csv_init(&parser_, 0); }
  Splitter(const Splitter&) = delete;
  Splitter& operator=(const Splitter&) = delete;
  ~Splitter() { csv_free(&parser_); }

  /// True where the line ends a record, and false where it ends inside quotes.
  bool feed(std::string_view line) {
    if (ended_) fields_.clear();
    ended_ = false;
    const auto on_field = [](void* text, std::size_t size, void* self) {
      static_cast<Splitter*>(self)->fields_.emplace_back(
          std::string_view(static_cast<const char*>(text), size));
    };
    const auto on_end = [](int, void* self) { static_cast<Splitter*>(self)->ended_ = true; };
    csv_parse(&parser_, line.data(), line.size(), on_field, on_end, this);
    csv_parse(&parser_, "\n", 1, on_field, on_end, this);
    return ended_;
  }

  [[nodiscard]] const std::vector<std::string>& fields() const { return fields_; }

 private:
  csv_parser parser_{};
  std::vector<std::string> fields_;
  bool ended_ = false;
};

}  // namespace

void read_csv_records(const std::filesystem::path& path, const RecordHandler& handle) {
  std::ifstream stream(path, std::ios::binary);
  const std::string name = path.string();
  if (!stream)
    throw InputError(fmt::format("{}: {}", name, std::generic_category().message(errno)));
  if (std::filesystem::is_directory(path)) throw InputError(name + ": not a file");
  Splitter splitter;
  std::vector<char> buffer(kMaxLineBytes + 1);
  std::int64_t line = 1;
  for (; stream.getline(buffer.data(), std::ssize(buffer)); ++line) {
    std::string_view text(buffer.data(), stream.gcount() - (stream.eof() ? 0 : 1));
    if (line == 1 && text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
    if (text.find_first_not_of(" \t\r,") == std::string_view::npos) continue;
    if (!splitter.feed(text)) {
      throw InputError(fmt::format("{}, line {}: a quote is never closed", name, line));
    }
    handle(line, splitter.fields());
  }
  if (!stream.eof()) {
    throw InputError(fmt::format("{}, line {}: longer than {} bytes", name, line, kMaxLineBytes));
  }
}

}  // namespace lockstep
