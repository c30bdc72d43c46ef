#pragma once

#include <functional>
#include <future>
#include <string>
#include <vector>

#include "lockstep/core/pending_file.hpp"

namespace lockstep {

/// A large text file. Threads format its rows, another writes them while the next are worked out,
/// and a third sends them on to the disk, so that little is left to wait for at the end.
class CsvWriter {
 public:
  CsvWriter(const std::filesystem::path& destination, std::string_view titles, int threads);

  /// `add_row` appends the text of one of `count` rows. Several threads call it at once.
  void write(std::size_t count, const std::function<void(std::string&, std::size_t)>& add_row);
  /// As PendingText::finish.
  void finish();
  /// The file appears, whole. It must be finished.
  void commit();

 private:
  void write_out();

  PendingText file_;
  std::vector<std::string> formatted_;  ///< By thread, as is the next.
  std::vector<std::string> going_out_;
  std::size_t unsynced_ = 0;
  std::future<void> syncing_;
  std::future<void> writing_;
};

}  // namespace lockstep
