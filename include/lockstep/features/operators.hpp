// The operators of expressions. docs/features.md defines each.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace lockstep {

/// A kernel may read and write this many values past the end of its rows.
inline constexpr int kKernelOverrun = 32;

/// Some rows of one symbol. A window's earlier rows lie before each input, and are NaN before the
/// symbol's first bar.
struct Operands {
  std::array<const double*, 3> inputs{};
  double* out = nullptr;
  std::int64_t rows = 0;
  int window = 1;
  double parameter = 0;  ///< A quantile, or the weight of a bar over that of the next.
};

/// Works out an operator on the host. A row's result has the same bits wherever the rows begin, and
/// with any vector instructions. No result is infinite.
using Kernel = void (*)(const Operands&);

/// Whole series of all symbols, end to end in a device's memory.
struct SeriesOperands {
  std::array<const double*, 3> inputs{};
  double* out = nullptr;
  const std::int32_t* bars_before = nullptr;  ///< By row: how many earlier bars its symbol has.
  int rows = 0;
  int window = 1;
  double parameter = 0;
};

class Device;
using DeviceKernel = void (*)(Device&, const SeriesOperands&);

struct Kernels {
  Kernel on_host = nullptr;
  DeviceKernel on_device = nullptr;  ///< Null unless a GPU can give the host's bits.
};

struct Operator {
  enum Kind {
    kEachRow,
    kWindow,  ///< A statistic of the latest n bars.
    kShift,   ///< The value n bars ago.
    kChange,  ///< The value less the value n bars ago.
    kDecay,   ///< A mean whose weights fall away for ever.
    /// Cross-sectional: over the symbols of one time, with NaN for any outside the universe.
    kAcross,
    kInGroup,  ///< Cross-sectional within each group of symbols, such as a sector.
    kOther,    ///< The value that a named symbol has at that time.
    kClock,    ///< A function of the bar's time, in whole minutes since 1970.
    kBuiltin,
    kColumn,  ///< Another spelling of $NAME.
  };

  std::string_view name;
  Kind kind = kEachRow;
  /// A letter for each argument: x, y or c for a series, n for bars, q for a share, s for a text.
  std::string_view arguments;
  Kernels kernels = {};
  int least_window = 1;
};

/// The operators that have no window. `window_operators` lists the others.
std::span<const Operator> row_operators();
std::span<const Operator> window_operators();

}  // namespace lockstep
