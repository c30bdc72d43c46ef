// lockstep-arrow FILE CSV: writes a Parquet or Feather file as CSV, for `lockstep import` to read.
// After a failure, the second file holds the cause.
#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/csv/writer.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>

#include <fstream>

namespace {

/// As a type that the CSV writer takes. Lists, records and bytes that are no text hold no prices,
/// and leave a blank column.
arrow::Result<std::shared_ptr<arrow::Array>> writable(std::shared_ptr<arrow::Array> column) {
  ARROW_RETURN_NOT_OK(column->ValidateFull());
  if (const auto* coded = dynamic_cast<const arrow::DictionaryArray*>(column.get())) {
    ARROW_ASSIGN_OR_RAISE(const auto words, writable(coded->dictionary()));
    return arrow::DictionaryArray::FromArrays(coded->indices(), words);
  }
  if (arrow::is_primitive(column->type_id()) || arrow::is_decimal(column->type_id())) return column;
  const auto text = arrow::compute::Cast(*column, arrow::utf8());
  return text.ok() ? text : arrow::MakeArrayOfNull(arrow::utf8(), column->length());
}

arrow::Status append(const arrow::RecordBatch& batch, arrow::io::FileOutputStream& out) {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (int i = 0; i < batch.num_columns(); ++i) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), writable(batch.column(i)));
    fields.push_back(arrow::field(batch.column_name(i), columns.back()->type()));
  }
  auto options = arrow::csv::WriteOptions::Defaults();
  ARROW_ASSIGN_OR_RAISE(const std::int64_t written, out.Tell());
  options.include_header = written == 0;
  return arrow::csv::WriteCSV(
      *arrow::RecordBatch::Make(arrow::schema(fields), batch.num_rows(), columns), options, &out);
}

arrow::Status convert(const std::string& from, const std::string& to) {
  ARROW_ASSIGN_OR_RAISE(const auto in, arrow::io::ReadableFile::Open(from));
  ARROW_ASSIGN_OR_RAISE(const auto out, arrow::io::FileOutputStream::Open(to));
  ARROW_ASSIGN_OR_RAISE(const auto magic, in->ReadAt(0, 4));
  if (magic->ToString() == "PAR1") {
    ARROW_ASSIGN_OR_RAISE(const auto file,
                          parquet::arrow::OpenFile(in, arrow::default_memory_pool()));
    ARROW_ASSIGN_OR_RAISE(const auto batches, file->GetRecordBatchReader());
    for (const auto& batch : *batches) {
      ARROW_RETURN_NOT_OK(batch);
      ARROW_RETURN_NOT_OK(append(**batch, *out));
    }
    return out->Close();
  }
  ARROW_ASSIGN_OR_RAISE(const auto file, arrow::ipc::RecordBatchFileReader::Open(in));
  for (int index = 0; index < file->num_record_batches(); ++index) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, file->ReadRecordBatch(index));
    ARROW_RETURN_NOT_OK(append(*batch, *out));
  }
  return out->Close();
}

}  // namespace

int main(int count, char** words) {
  if (count != 3) return 2;
  const arrow::Status status = convert(words[1], words[2]);
  if (!status.ok()) std::ofstream(words[2]) << status.message();
  return status.ok() ? 0 : 1;
}
