// lockstep-arrow FILE CSV: writes a Parquet or Feather file as CSV, for `lockstep import` to read.
// After a failure, the second file holds the cause.
#include <arrow/csv/writer.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>

#include <fstream>

namespace {

/// Lists and records have no form in CSV, and are no prices.
arrow::Status append(const arrow::RecordBatch& batch, arrow::io::FileOutputStream& out) {
  std::vector<int> flat;
  for (int column = 0; column < batch.num_columns(); ++column) {
    if (batch.schema()->field(column)->type()->num_fields() == 0) flat.push_back(column);
  }
  auto options = arrow::csv::WriteOptions::Defaults();
  ARROW_ASSIGN_OR_RAISE(const std::int64_t written, out.Tell());
  options.include_header = written == 0;
  ARROW_ASSIGN_OR_RAISE(const auto columns, batch.SelectColumns(flat));
  ARROW_RETURN_NOT_OK(columns->ValidateFull());
  return arrow::csv::WriteCSV(*columns, options, &out);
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
