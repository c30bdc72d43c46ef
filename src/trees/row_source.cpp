#include "lockstep/trees/row_source.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "lockstep/core/stopwatch.hpp"
#include "lockstep/device/threads.hpp"

namespace lockstep {
namespace {

constexpr int kValuesInAPiece = 1 << 16;
constexpr int kValuesAtOnce = 1 << 22;
constexpr std::int64_t kMostSampled = 1 << 18;
constexpr std::int64_t kLeastSampled = 1 << 12;
constexpr std::int64_t kMostSampledValues = 1 << 26;

}  // namespace

int rows_in_a_piece(int columns) { return divide_up(kValuesInAPiece, columns); }

int RowSource::rows_at_once() const {
  return round_up(divide_up(kValuesAtOnce, columns), kRowUnit);
}

std::int64_t RowSource::rows_sampled() const {
  return std::min(all_training,
                  std::clamp(kMostSampledValues / columns, kLeastSampled, kMostSampled));
}

double RowSource::each_piece(int threads, Range rows, Pass pass, const UsePiece& use) const {
  const int piece = rows_in_a_piece(columns);
  std::vector<double> reading(threads);
  // Threads stay near each other in the file, so that none unpacks a compressed chunk again.
  for (std::int64_t first = rows.begin; first < rows.end; first += rows_at_once()) {
    const std::int64_t size = std::min<std::int64_t>(rows_at_once(), rows.end - first);
    parallel_blocks(threads, size, [&](int thread, Range own) {
      for (std::int64_t at = first + own.begin; at < first + own.end; at += piece) {
        const Range part{at, std::min(at + piece, first + own.end)};
        const Stopwatch watch;
        const SharedArray<float> values = read(part, pass);
        reading[thread] += watch.seconds();
        use(thread, part, values);
      }
    });
  }
  return std::reduce(reading.begin(), reading.end()) / threads;
}

}  // namespace lockstep
