#include "lockstep/import/frame.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <cmath>
#include <limits>

#include "lockstep/core/error.hpp"
#include "lockstep/data/timestamp.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t kCellsInABlock = 1 << 17;
}  // namespace

bool Frame::is_frame(const std::filesystem::path& path) {
  return is_regular_file(path) && Hdf5File::is_hdf5(path) &&
         Hdf5File::open(path).attribute("frame_rows");
}

Frame::Frame(const std::filesystem::path& path)
    : file_(Hdf5File::open(path)),
      titles_(file_.read_strings("titles")),
      rows_(file_.attribute("frame_rows").value_or(0)) {
  const std::vector<std::int64_t> kinds = file_.read<std::int64_t>("kinds");
  const Fields zones = file_.has("zones") ? file_.read_strings("zones") : Fields(kinds.size());
  if (kinds.size() != titles_.size() || zones.size() != titles_.size() || kinds.empty())
    throw InputError("it needs columns, each with a title and a kind");
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (file_.extents(frame_column(i)) != Extents{rows_})
      throw InputError("its columns differ in length");
    columns_.push_back({kinds[i],
                        kinds[i] == kFrameWords ? file_.read_strings(frame_words(i)) : Fields(),
                        Zone(zones[i])});
  }
}

bool Frame::go_to(std::int64_t line) {
  const std::int64_t row = line - kFirstRowsLine;
  if (row >= rows_) return false;
  if (row < block_.begin || row >= block_.end) {
    block_ = {
        row,
        std::min(row + std::max<std::int64_t>(kCellsInABlock / std::ssize(columns_), 256), rows_)};
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].kind == kFrameReals)
        columns_[i].reals = file_.read<double>(frame_column(i), block_);
      if (columns_[i].kind != kFrameReals)
        columns_[i].integers = file_.read<std::int64_t>(frame_column(i), block_);
    }
  }
  place_ = row - block_.begin;
  return true;
}

std::string Frame::line_text(bool of_titles) const {
  std::string line;
  for (int i = 0; i < std::ssize(columns_); ++i) {
    if (i > 0) line += ',';
    if (of_titles || columns_[i].kind == kFrameWords) {
      line += fmt::format("\"{}\"",
                          boost::replace_all_copy(of_titles ? titles_[i] : text(i), "\"", "\"\""));
    } else {
      line += text(i);
    }
  }
  return line;
}

std::string Frame::text(int column) const {
  const Column& own = columns_[column];
  if (own.kind == kFrameReals)
    return std::isnan(own.reals[place_]) ? "" : fmt::to_string(own.reals[place_]);
  const std::int64_t value = own.integers[place_];
  if (own.kind == kFrameWords)
    return value >= 0 && value < std::ssize(own.words) ? own.words[value] : "";
  if (value == kMissingInteger) return "";
  if (own.kind == kFrameIntegers) return fmt::to_string(value);
  const std::int64_t minutes = stamp(column).value_or(Stamp()).offset / kMinute;
  std::string time = format_time(value + minutes * kMinute);
  if (own.kind == kFrameWallClocks || minutes != 0) time.pop_back();
  if (minutes == 0) return time;
  return fmt::format("{}{}{:02}:{:02}", time, minutes > 0 ? '+' : '-', std::abs(minutes) / 60,
                     std::abs(minutes) % 60);
}

std::optional<double> Frame::number(int column) const {
  const Column& own = columns_[column];
  if (own.kind == kFrameReals) return own.reals[place_];
  if (own.kind != kFrameIntegers) return std::nullopt;
  return own.integers[place_] == kMissingInteger ? NAN : static_cast<double>(own.integers[place_]);
}

std::optional<Stamp> Frame::stamp(int column) const {
  const Column& own = columns_[column];
  if (own.kind < kFrameWallClocks || !is_in_known_years(own.integers[place_])) return std::nullopt;
  const std::int64_t time = own.integers[place_];
  return Stamp{time, own.kind == kFrameUtcTimes, own.zone.offset_at(time) / kMinute * kMinute};
}

}  // namespace lockstep
