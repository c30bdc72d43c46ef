#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lockstep/device/buffer.hpp"
#include "lockstep/trees/page.hpp"
#include "lockstep/trees/page_store.hpp"

namespace lockstep {

/// A rank's binned rows. They take the device memory that is left, so they are made last; where
/// that is too little, they stream from the host page by page.
class BinMatrix {
 public:
  /// A tree uses `slots` columns. Data that is mostly missing is stored sparse.
  BinMatrix(const Backend& backend, const RowSource& source, const Cuts& cuts, int slots);

  /// Sets the columns, by slot, that the tiles hold.
  void select(std::vector<int> columns);
  /// `with_tiles` says that `use` needs them.
  void each_page(bool with_tiles, const std::function<void(const Page&)>& use);

  /// As "dense bins in 12 pages from a cache file".
  [[nodiscard]] std::string storage() const;
  /// The time that it took to bring raw rows to the device.
  [[nodiscard]] double upload_seconds() const { return upload_seconds_; }

 private:
  void build_dense(const RowSource& source, const Cuts& cuts);
  void build_sparse(const RowSource& source, const Cuts& cuts);
  void pack(const RowSource& source, const Page& page, Buffer<std::byte>& bytes,
            const Buffer<float>& edges, const Buffer<float>& values);
  void unpack(Page& page);

  Device& device_;
  bool is_sparse_;
  bool streams_ = false;
  Buffer<Column> columns_;
  Buffer<int> slot_columns_;
  std::vector<int> selected_;
  bool tiles_are_stale_ = true;
  Buffer<std::uint32_t> tiles_;
  std::vector<Page> pages_;
  std::vector<Buffer<std::byte>> resident_;
  PageStore store_;
  std::unique_ptr<PageFeed> feed_;
  double upload_seconds_ = 0;
};

}  // namespace lockstep
