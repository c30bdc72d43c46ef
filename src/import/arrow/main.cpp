// lockstep-arrow FILE FRAME: writes a Parquet or Feather file as a frame, which docs/formats.md
// describes. After a failure, the second file holds the cause.
#include <arrow/api.h>
#include <arrow/compute/api.h>
#include <arrow/io/api.h>
#include <arrow/ipc/api.h>
#include <parquet/arrow/reader.h>

#include <boost/algorithm/string/trim.hpp>
#include <cmath>
#include <fstream>
#include <unordered_map>

#include "lockstep/data/hdf5_file.hpp"
#include "lockstep/import/frame_format.hpp"

namespace lockstep {
namespace {

using Column = std::shared_ptr<arrow::ChunkedArray>;

/// No symbol, time or number is as long, and all the words of a column are stored at one width.
constexpr std::size_t kLongestWord = 256;

template <class T>
T checked(arrow::Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().message());
  return std::move(result).ValueUnsafe();
}

/// Null where some value has no such form.
Column cast(const Column& column, const std::shared_ptr<arrow::DataType>& type) {
  if (!column) return nullptr;
  const arrow::Result<arrow::Datum> result = arrow::compute::Cast(column, type);
  return result.ok() ? result->chunked_array() : nullptr;
}

template <class Array, class T>
std::vector<T> values_of(const Column& column, T missing) {
  std::vector<T> values;
  values.reserve(column->length());
  for (const std::shared_ptr<arrow::Array>& chunk : column->chunks()) {
    for (const std::optional<T> value : static_cast<const Array&>(*chunk))
      values.push_back(value.value_or(missing));
  }
  return values;
}

class FrameWriter {
 public:
  explicit FrameWriter(const std::string& path) : file_(Hdf5File::create(path, path)) {}

  void add(const std::string& title, Column column) {
    if (const arrow::Status status = column->ValidateFull(); !status.ok())
      throw std::runtime_error(status.message());
    if (const auto* coded = dynamic_cast<const arrow::DictionaryType*>(column->type().get())) {
      // Arrow cannot look up the views of strings that Polars writes.
      const auto type = arrow::is_primitive(coded->value_type()->id()) ? coded->value_type()
                                                                       : arrow::large_utf8();
      if (Column plain = cast(cast(column, arrow::dictionary(coded->index_type(), type)), type))
        column = std::move(plain);
    }
    const auto* stamp = dynamic_cast<const arrow::TimestampType*>(column->type().get());
    zones_.push_back(stamp != nullptr ? stamp->timezone() : "");
    kinds_.push_back(write(column));
    titles_.push_back(title);
    rows_ = column->length();
  }

  void close() {
    file_.write_strings("titles", titles_);
    file_.write_strings("zones", zones_);
    file_.write("kinds", kinds_);
    file_.set_attribute("frame_rows", rows_);
    file_.flush();
  }

 private:
  /// What no int64 holds, such as a date in the year 9999, is written as words.
  FrameKind write(const Column& column) {
    const arrow::Type::type type = column->type()->id();
    const std::string name = frame_column(titles_.size());
    if (const Column reals = arrow::is_floating(type) ? cast(column, arrow::float64()) : nullptr) {
      file_.write(name, values_of<arrow::DoubleArray, double>(reals, NAN));
      return kFrameReals;
    }
    const bool is_time = type == arrow::Type::TIMESTAMP || type == arrow::Type::DATE32 ||
                         type == arrow::Type::DATE64;
    const bool is_whole = arrow::is_integer(type) || type == arrow::Type::BOOL;
    const Column counts =
        is_time ? cast(column, arrow::timestamp(arrow::TimeUnit::NANO, zones_.back())) : column;
    const Column integers = is_time || is_whole ? cast(counts, arrow::int64()) : nullptr;
    if (!integers) return write_words(column);
    file_.write(name, values_of<arrow::Int64Array>(integers, kMissingInteger));
    if (is_whole) return kFrameIntegers;
    return zones_.back().empty() ? kFrameWallClocks : kFrameUtcTimes;
  }

  /// Lists, records and bytes that are no text hold no prices, and leave a blank column.
  FrameKind write_words(const Column& column) {
    const Column texts = cast(column, arrow::large_utf8());
    std::vector<std::int64_t> codes;
    std::vector<std::string> words;
    std::unordered_map<std::string_view, std::int64_t> known;
    for (const std::shared_ptr<arrow::Array>& chunk :
         texts ? texts->chunks() : arrow::ArrayVector()) {
      for (const std::optional<std::string_view> text :
           static_cast<const arrow::LargeStringArray&>(*chunk)) {
        const auto [entry, is_new] = known.try_emplace(text.value_or(""), std::ssize(words));
        if (is_new)
          words.push_back(boost::trim_copy(std::string(entry->first)).substr(0, kLongestWord));
        codes.push_back(entry->second);
      }
    }
    codes.resize(column->length(), -1);
    if (words.empty()) words.emplace_back();
    file_.write(frame_column(titles_.size()), codes);
    file_.write_strings(frame_words(titles_.size()), words);
    return kFrameWords;
  }

  Hdf5File file_;
  std::vector<std::string> titles_;
  std::vector<std::string> zones_;
  std::vector<std::int64_t> kinds_;
  std::int64_t rows_ = 0;
};

void convert(const std::string& from, const std::string& to) {
  const auto in = checked(arrow::io::MemoryMappedFile::Open(from, arrow::io::FileMode::READ));
  FrameWriter frame(to);
  if (checked(in->ReadAt(0, 4))->ToString() == "PAR1") {
    const auto file = checked(parquet::arrow::OpenFile(in, arrow::default_memory_pool()));
    std::shared_ptr<arrow::Schema> schema;
    arrow::Status status = file->GetSchema(&schema);
    for (int i = 0; status.ok() && i < schema->num_fields(); ++i) {
      Column column;
      status = file->ReadColumn(i, &column);
      if (status.ok()) frame.add(schema->field(i)->name(), std::move(column));
    }
    if (!status.ok()) throw std::runtime_error(status.message());
  } else {
    const auto table = checked(checked(arrow::ipc::RecordBatchFileReader::Open(in))->ToTable());
    for (int i = 0; i < table->num_columns(); ++i)
      frame.add(table->field(i)->name(), table->column(i));
  }
  frame.close();
}

}  // namespace
}  // namespace lockstep

int main(int count, char** words) {
  if (count != 3) return 2;
  try {
    lockstep::convert(words[1], words[2]);
  } catch (const std::exception& error) {
    std::ofstream(words[2]) << error.what();
    return 1;
  }
  return 0;
}
