#include "lockstep/report/csv_writer.hpp"

#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

constexpr std::size_t kSyncBytes = std::size_t{16} << 20;

}  // namespace

CsvWriter::CsvWriter(const std::filesystem::path& destination, std::string_view titles, int threads)
    : file_(destination), formatted_(threads), going_out_(threads) {
  file_.write(titles);
}

void CsvWriter::write(std::size_t count,
                      const std::function<void(std::string&, std::size_t)>& add_row) {
  if (count == 0) return;
  parallel_blocks(static_cast<int>(formatted_.size()), static_cast<std::int64_t>(count),
                  [&](int thread, Range rows) {
                    // A string of its own, since its neighbours in memory are other threads'.
                    std::string text = std::move(formatted_[thread]);
                    for (std::int64_t row = rows.begin; row < rows.end; ++row) add_row(text, row);
                    formatted_[thread] = std::move(text);
                  });
  if (writing_.valid()) writing_.get();
  formatted_.swap(going_out_);
  writing_ = std::async(std::launch::async, [this] { write_out(); });
}

void CsvWriter::write_out() {
  for (std::string& text : going_out_) {
    file_.write(text);
    unsynced_ += text.size();
    text.clear();
  }
  const bool is_busy =
      syncing_.valid() && syncing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  if (unsynced_ < kSyncBytes || is_busy) return;
  if (syncing_.valid()) syncing_.get();
  unsynced_ = 0;
  syncing_ = std::async(std::launch::async, [this] { sync_to_disk(file_.path()); });
}

void CsvWriter::finish() {
  if (writing_.valid()) writing_.get();
  if (syncing_.valid()) syncing_.get();
  file_.finish();
}

void CsvWriter::commit() { file_.commit(); }

}  // namespace lockstep
