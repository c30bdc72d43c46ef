#pragma once

#include <cstdint>
#include <functional>

#include "lockstep/core/shard.hpp"

namespace lockstep {

/// Shares `count` items among up to `threads` threads, and calls `body(thread, items)` on each.
/// An exception in one of them is thrown again here.
void parallel_blocks(int threads, std::int64_t count, const std::function<void(int, Range)>& body);

/// Calls `body` for each of `count` items of uneven cost, which the threads take one by one. Of
/// several exceptions, that of the first item is thrown again here.
void parallel_items(int threads, std::int64_t count, const std::function<void(std::int64_t)>& body);

}  // namespace lockstep
