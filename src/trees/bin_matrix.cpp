#include "lockstep/trees/bin_matrix.hpp"

#include <fmt/format.h>

#include "lockstep/core/stopwatch.hpp"
#include "lockstep/device/for_each.hpp"
#include "lockstep/device/threads.hpp"
#include "lockstep/device/trace.hpp"
#include "lockstep/trees/device_rows.hpp"

namespace lockstep {
namespace {

/// Larger pages would gain nothing, and a page's copy overlaps only with the work on another.
constexpr std::size_t kLargestStreamedPage = std::size_t{256} << 20;
/// With this many bytes of tiles, the work of unpacking a page is still counted in an int.
constexpr std::size_t kMostTileBytes = std::size_t{1} << 37;
constexpr double kSparseBelow = 0.25;

/// The device's free bytes, less what the driver's rounding and NCCL may still take.
std::size_t room_on(const Device& device) { return device.free_bytes() / 16 * 15; }

[[noreturn]] void refuse_room(std::size_t needed, std::size_t room) {
  throw OutOfRoom(
      fmt::format("the run does not fit: even streamed, its bins need {}, and {} are left",
                  bytes_text(needed), bytes_text(room)));
}

/// Collects rows for a sparse page.
struct SparseRows {
  std::vector<std::uint32_t> starts{0};
  std::vector<std::uint32_t> entries;

  void add(std::span<const float> row, const Cuts& cuts) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (std::isnan(row[i])) continue;
      entries.push_back(i * kMaxBins +
                        cuts.columns[i].codes_of(std::array{row[i]}, cuts.edges.data())[0]);
    }
    starts.push_back(entries.size());
  }

  [[nodiscard]] int rows() const { return static_cast<int>(starts.size()) - 1; }
  [[nodiscard]] std::size_t bytes() const {
    return (starts.size() + entries.size()) * sizeof(std::uint32_t);
  }
};

}  // namespace

Bins::Bins(const Backend& backend, const RowSource& source, const Cuts& cuts, int slots)
    : device_(*backend.device),
      is_sparse_(cuts.density < kSparseBelow &&
                 cuts.density * source.columns * 32 < cuts.bits_per_row() + 8 * slots),
      columns_(device_, cuts.columns),
      store_(backend) {
  if (source.count == 0) return;
  if (is_sparse_) {
    build_sparse(source, cuts);
  } else {
    build_dense(source, cuts, slots);
  }
}

void Bins::build_dense(const RowSource& source, const Cuts& cuts, int slots) {
  const TraceRange range("bin rows");
  const Buffer edges(device_, cuts.edges);
  // Bytes for kRowUnit rows. The raw values are gone before the tiles come.
  const std::size_t packed = std::size_t{8} * cuts.bits_per_row();
  const std::size_t tiles = std::size_t{kRowUnit} * round_up(slots, kTileSlots);
  const std::size_t raw = sizeof(float) * kRowUnit * source.columns;
  const std::size_t room = room_on(device_);
  std::size_t units = divide_up(source.count, kRowUnit);
  streams_ = units * packed + std::max(units * tiles, raw) > room || units * tiles > kMostTileBytes;
  if (streams_) {
    if (room < 2 * packed + std::max(tiles, raw))
      refuse_room(2 * packed + std::max(tiles, raw), room);
    units = std::min({room / (2 * packed + tiles), (room - raw) / packed,
                      divide_up(kLargestStreamedPage, packed), units});
  }
  const std::size_t at_once = std::min(
      {(room - units * packed) / raw, units, std::size_t{1} * source.rows_at_once() / kRowUnit});
  const Buffer<float> values(device_, at_once * raw / sizeof(float), "raw rows");
  for (std::int64_t first = 0; first < source.count; first += pages_.back().rows) {
    const auto rows =
        static_cast<int>(std::min<std::int64_t>(units * kRowUnit, source.count - first));
    Buffer<std::byte> bytes(device_, divide_up(rows, kRowUnit) * packed, "bins");
    pages_.push_back({bytes.data(), columns_.data(), static_cast<int>(first), rows});
    pack(source, pages_.back(), bytes, edges, values);
    if (streams_) {
      store_.add(bytes.download());
    } else {
      resident_.push_back(std::move(bytes));
    }
  }
}

void Bins::pack(const RowSource& source, const Page& page, Buffer<std::byte>& bytes,
                const Buffer<float>& edges, const Buffer<float>& values) {
  const std::int64_t at_once = values.size() / source.columns;
  const std::shared_ptr<std::byte> stage =
      source.on_device ? nullptr : device_.pin(values.span().size_bytes());
  for (std::int64_t first = 0; first < page.rows; first += at_once) {
    const Range rows{first, std::min<std::int64_t>(first + at_once, page.rows)};
    const Range wanted{page.first_row + rows.begin, page.first_row + rows.end};
    const auto count = static_cast<int>(rows.size());
    if (source.on_device) {
      for_each(device_, count * source.columns,
               GatherRows{*source.on_device, static_cast<int>(wanted.begin), values.data()});
    } else {
      upload(source, wanted, stage.get(), values);
    }
    for_each(device_, divide_up(count, kRowUnit) * source.columns,
             PackCodes{page, reinterpret_cast<std::uint64_t*>(bytes.data()), edges.data(),
                       values.data(), source.columns, rows});
  }
  device_.wait();
}

void Bins::upload(const RowSource& source, Range rows, std::byte* stage,
                  const Buffer<float>& values) {
  // Otherwise the work on the rows before would be timed as part of reading these.
  device_.wait();
  const Stopwatch reading;
  const std::size_t row_bytes = sizeof(float) * source.columns;
  std::ignore = source.each_piece(
      device_.threads(), rows, RowSource::Pass::kUse,
      [&](int, Range piece, std::span<const float> read) {
        std::ranges::copy(std::as_bytes(read), stage + (piece.begin - rows.begin) * row_bytes);
      });
  device_.copy(std::as_writable_bytes(values.span()), {stage, rows.size() * row_bytes});
  reading_seconds_ += reading.seconds();
}

void Bins::build_sparse(const RowSource& source, const Cuts& cuts) {
  const std::size_t longest_row = sizeof(std::uint32_t) * (source.columns + 2);
  const std::size_t room = room_on(device_);
  const std::size_t page_limit = std::min(room / 2, kLargestStreamedPage);
  if (page_limit < longest_row) refuse_room(2 * longest_row, room);
  SparseRows page;
  std::size_t total = 0;
  const auto close_page = [&](int end) {
    pages_.push_back({nullptr, columns_.data(), end - page.rows(), page.rows(), true});
    page.starts.insert(page.starts.end(), page.entries.begin(), page.entries.end());
    const auto bytes = std::as_bytes(std::span(page.starts));
    // A rank learns its size only as it reads, so pages may have to leave the device again.
    streams_ = (total += bytes.size()) > room;
    if (streams_) {
      for (const Buffer<std::byte>& earlier : std::exchange(resident_, {}))
        store_.add(earlier.download());
      store_.add(bytes);
    } else {
      resident_.emplace_back(device_, bytes.size(), "bins").upload(bytes);
      pages_.back().data = resident_.back().data();
    }
    page = {};
  };
  for (int row = 0; row < source.count;) {
    const Stopwatch reading;
    const SharedArray<float> values = source.read(
        {row, std::min<std::int64_t>(row + rows_in_a_piece(source.columns), source.count)},
        RowSource::Pass::kUse);
    reading_seconds_ += reading.seconds();
    for (std::size_t at = 0; at < values.size(); at += source.columns) {
      page.add(values.subspan(at, source.columns), cuts);
      if (++row == source.count || page.bytes() + longest_row > page_limit) close_page(row);
    }
  }
}

std::string Bins::storage() const {
  const char* form = is_sparse_ ? "sparse" : "dense";
  if (!streams_) return fmt::format("{} bins in memory", form);
  return fmt::format("{} bins in {} pages from {}", form, pages_.size(),
                     store_.uses_file() ? "a cache file" : "pinned host memory");
}

std::shared_ptr<const Bins> SharedBins::get(const Backend& backend, const RowSource& source,
                                            const Cuts& cuts, int slots) {
  const std::scoped_lock lock(mutex_);
  if (!bins_) bins_ = std::make_shared<Bins>(backend, source, cuts, slots);
  return bins_;
}

BinMatrix::BinMatrix(const Backend& backend, const RowSource& source, const Cuts& cuts, int slots,
                     SharedBins* shared)
    : device_(*backend.device),
      slot_columns_(device_, round_up(slots, kTileSlots)),
      bins_(shared != nullptr ? shared->get(backend, source, cuts, slots)
                              : std::make_shared<Bins>(backend, source, cuts, slots)) {
  if (!bins_->is_sparse_ && !bins_->pages_.empty()) {
    const std::size_t rows = round_up(bins_->pages_[0].rows, kRowUnit);
    tiles_ = Buffer<std::uint32_t>(device_, rows * slot_columns_.size() / sizeof(std::uint32_t),
                                   "bins by row");
  }
  if (!bins_->streams_) return;
  feed_ = device_.make_feed(
      std::ranges::max(bins_->store_.pages(), {}, &std::span<const std::byte>::size).size());
}

void BinMatrix::select(std::vector<int> columns) {
  columns.resize(slot_columns_.size(), -1);
  if (columns == selected_) return;
  selected_ = std::move(columns);
  slot_columns_.send(selected_);
  tiles_are_stale_ = true;
}

void BinMatrix::unpack(Page& page) {
  page.tiles = reinterpret_cast<const std::uint8_t*>(tiles_.data());
  if (page.is_sparse || !tiles_are_stale_) return;
  const UnpackTiles unpack{page, slot_columns_.span(), tiles_.data()};
  const int groups = divide_up(page.rows, UnpackTiles::kRows);
  if (device_.is_gpu()) {
    for_each(device_, groups * unpack.quads(), unpack);
  } else {
    // A CPU fetches ahead in a few columns only, so it follows four of them down many rows.
    constexpr int kGroupsInARun = 64;
    parallel_items(device_.threads(), divide_up(groups, kGroupsInARun), [&](std::int64_t run) {
      const int first = static_cast<int>(run) * kGroupsInARun;
      for (int quad = 0; quad < unpack.quads(); ++quad) {
        for (int group = first; group < std::min(first + kGroupsInARun, groups); ++group)
          unpack(group * unpack.quads() + quad);
      }
    });
  }
  tiles_are_stale_ = bins_->streams_;
}

void BinMatrix::each_page(bool with_tiles, const std::function<void(const Page&)>& use) {
  const std::vector<Page>& pages = bins_->pages_;
  const auto visit = [&](std::size_t index, const std::byte* data) {
    Page page = pages[index];
    page.data = data;
    if (with_tiles) unpack(page);
    use(page);
    if (bins_->streams_) bins_->store_.put_away(index);
  };
  if (bins_->streams_) return feed_->each(bins_->store_.pages(), visit);
  for (std::size_t i = 0; i < pages.size(); ++i) visit(i, pages[i].data);
}

}  // namespace lockstep
