// Expressions as one graph, in which a part that several share comes once.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "lockstep/data/bars.hpp"
#include "lockstep/features/operators.hpp"
#include "lockstep/features/parser.hpp"

namespace lockstep {

inline constexpr int kMaxWindow = 100'000;
inline constexpr int kMaxReach = 1'000'000;
inline constexpr std::size_t kMaxDefinedFeatures = 10'000;

/// The columns that every bar has. Where its file has no vwap, that is (high + low + close) / 3.
inline constexpr std::array<std::string_view, 6> kBarFields{"open",  "high",   "low",
                                                            "close", "volume", "vwap"};

/// The field of adjusted prices over traded ones, unless the data has a column of this name.
inline constexpr std::string_view kFactorField = "factor";

/// The first and the last bar that a value reads, counted from its own. The past is negative.
struct Offsets {
  std::int64_t first = 0;
  std::int64_t last = 0;

  Offsets operator+(Offsets other) const { return {first + other.first, last + other.last}; }
  /// The smallest span of offsets that holds both spans.
  Offsets operator|(Offsets other) const {
    return {std::min(first, other.first), std::max(last, other.last)};
  }
};

/// A series: one value for each bar of each symbol.
struct Node {
  enum Kind {
    kConstant,
    kColumn,
    kBuiltin,
    kStored,   ///< A feature that the data set already has.
    kMinutes,  ///< The bar's time, in whole minutes since 1970.
    kKernel,
    kShift,
    kAcross,   ///< A kernel over the symbols of each time.
    kInGroup,  ///< A kernel over the symbols of each time and group.
    kOther,    ///< What the symbol `name` has at each time.
  };
  static constexpr int kNone = -1;

  Kind kind = kConstant;
  std::array<int, 3> inputs{kNone, kNone, kNone};
  Kernel kernel = nullptr;
  int number = 1;         ///< A window, a shift, or the column of a built-in or stored feature.
  double parameter = 0;   ///< A constant's value, or a kernel's.
  std::string name = {};  ///< The name of a column or a symbol.
  Offsets reach = {};     ///< The bars that the node reads, through all its inputs.
  /// The latest bar of another symbol that the node reads, as an offset from its own bar.
  std::optional<std::int64_t> latest_of_others = {};
  /// The node reads a column other than the bar fields, through any input.
  bool reads_outside = false;

  /// The bars of each input that this node reads directly.
  [[nodiscard]] Offsets reads() const {
    return kind == kShift ? Offsets{-number, -number}
                          : Offsets{kind == kKernel ? 1 - number : 0, 0};
  }
  [[nodiscard]] bool spans_symbols() const {
    return kind == kAcross || kind == kInGroup || kind == kOther;
  }
};

class Program {
 public:
  struct Feature {
    std::string name;
    std::string expression;
    int node = 0;
  };
  enum class Future { kRefused, kAllowed };

  /// Adds the features of lines `name = expression`.
  void define(Source source);
  /// Lets expressions use a data set's own feature, which reads so many bars back.
  void add_stored(const std::string& name, int column, std::int64_t reach, bool is_plain_column);
  /// Returns the node of one expression, which may use the features.
  int add(Source source, Future future);

  /// All nodes, each after its inputs.
  [[nodiscard]] std::span<const Node> nodes() const { return nodes_; }
  [[nodiscard]] std::span<const Feature> features() const { return features_; }
  /// The bars before its own that a node reads, and those after.
  [[nodiscard]] std::int64_t reach(int node) const;
  [[nodiscard]] std::int64_t ahead(int node) const;
  /// The longest reach of a feature.
  [[nodiscard]] std::int64_t warmup() const;

  /// The columns that the program reads, bar fields too, as `field_name` spells them.
  [[nodiscard]] std::vector<std::string> columns() const;
  /// Refuses a $NAME that is none of the bar fields, these columns and the features, or is two.
  void check_columns(std::span<const std::string> columns) const;
  /// Refuses a symbol that `ChangeInstrument` or `Mask` names, and that is not among these.
  void check_symbols(const SymbolIndex& symbols) const;

 private:
  class Compiler;
  /// Where a name is first used.
  struct Mention {
    std::shared_ptr<const Source> source;
    std::size_t offset = 0;
  };
  struct Named {
    std::string name;
    int node = 0;
    bool is_plain_column = false;  ///< The feature is the same as the column of its name.
  };
  using Key =
      std::tuple<Node::Kind, std::array<int, 3>, std::uintptr_t, int, std::uint64_t, std::string>;

  /// Adds a node unless an equal one exists, and returns its number.
  int intern(Node node);

  std::vector<Node> nodes_;
  std::map<Key, int> numbers_;
  std::vector<Feature> features_;
  std::map<std::string, Mention> used_symbols_;
  // The keys of these three maps are field names.
  std::map<std::string, Named> named_;
  std::map<std::string, Mention> used_columns_;
  std::map<std::string, Mention> used_features_;
};

}  // namespace lockstep
