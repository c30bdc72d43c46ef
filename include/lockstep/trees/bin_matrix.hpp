#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lockstep/device/buffer.hpp"
#include "lockstep/trees/page.hpp"
#include "lockstep/trees/page_store.hpp"

namespace lockstep {

/// A rank's binned rows, which never change. They take the device memory that is left, so they are
/// made last; where that is too little, they stream from the host page by page.
class Bins {
 public:
  /// Bins the rows, leaving room for the tiles of a tree that uses `slots` columns. Data that is
  /// mostly missing is stored sparse.
  Bins(const Backend& backend, const RowSource& source, const Cuts& cuts, int slots);

  /// Describes how the bins are stored, as "dense bins in 12 pages from a cache file".
  [[nodiscard]] std::string storage() const;
  /// The time that it took to read raw rows, and bring them to the device.
  [[nodiscard]] double reading_seconds() const { return reading_seconds_; }

 private:
  friend class BinMatrix;

  void build_dense(const RowSource& source, const Cuts& cuts, int slots);
  void build_sparse(const RowSource& source, const Cuts& cuts);
  void pack(const RowSource& source, const Page& page, Buffer<std::byte>& bytes,
            const Buffer<float>& edges, const Buffer<float>& values);

  void upload(const RowSource& source, Range rows, std::byte* stage, const Buffer<float>& values);

  Device& device_;
  bool is_sparse_;
  bool streams_ = false;
  Buffer<Column> columns_;
  std::vector<Page> pages_;
  std::vector<Buffer<std::byte>> resident_;
  PageStore store_;
  double reading_seconds_ = 0;
};

/// The bins of members that learn from the same rows. The first to ask makes them.
class SharedBins {
 public:
  std::shared_ptr<const Bins> get(const Backend& backend, const RowSource& source, const Cuts& cuts,
                                  int slots);

 private:
  std::mutex mutex_;
  std::shared_ptr<const Bins> bins_;
};

/// One member's view of the bins: their pages, and the tiles of the columns that its tree uses.
class BinMatrix {
 public:
  /// A tree uses `slots` columns. Without `shared`, the matrix makes bins of its own.
  BinMatrix(const Backend& backend, const RowSource& source, const Cuts& cuts, int slots,
            SharedBins* shared = nullptr);

  /// Sets the columns, by slot, that the tiles hold.
  void select(std::vector<int> columns);
  /// Calls `use` on each page. `with_tiles` says that it needs the page's tiles.
  void each_page(bool with_tiles, const std::function<void(const Page&)>& use);
  [[nodiscard]] const Bins& bins() const { return *bins_; }

 private:
  void unpack(Page& page);

  Device& device_;
  Buffer<int> slot_columns_;
  std::shared_ptr<const Bins> bins_;
  std::vector<int> selected_;
  bool tiles_are_stale_ = true;
  Buffer<std::uint32_t> tiles_;
  std::unique_ptr<PageFeed> feed_;
};

}  // namespace lockstep
