#pragma once

#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <vector>

#include "lockstep/core/shard.hpp"

namespace lockstep {

/// Long arrays by key: in memory up to a limit, and past it in a temporary file that has no name.
class SeriesStore {
 public:
  explicit SeriesStore(std::size_t most_bytes) : room_(most_bytes) {}

  void add(int key, std::vector<double> values);
  /// Copies some rows of the array `key` to `to`. Any thread may call it.
  void read(int key, Range rows, double* to) const;

 private:
  std::size_t room_;
  std::map<int, std::vector<double>> in_memory_;
  /// By key: the byte of the file at which the array begins.
  std::map<int, std::int64_t> in_file_;
  std::shared_ptr<std::FILE> file_;
};

}  // namespace lockstep
