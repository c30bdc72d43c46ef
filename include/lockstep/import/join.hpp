// Outside series, by time or by time and symbol, as columns beside the bars.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <array>
#include "lockstep/data/market.hpp"
#include "lockstep/import/settings.hpp"

namespace lockstep {

class JoinedFile {
 public:
  /// Reads the file's header. Its columns go by `name`, an underscore and their titles.
  JoinedFile(std::string name, std::filesystem::path path, const ImportSettings& settings);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<std::string>& columns() const { return columns_; }

  /// Adds the file's columns that are `wanted`, or where none is, all that hold numbers. A bar sees
  /// the last value that is at least its lag old. Where the recipe has no lag for this file, each
  /// column takes its own median gap, and the recipe gets those. Returns lines for the import's
  /// account.
  std::string add_to(Market& market, std::span<const std::string> wanted, Recipe& recipe,
                     std::vector<std::string>& warnings) const;

 private:
  struct Rows;

  /// The indices in `columns()` of the columns that hold numbers.
  [[nodiscard]] std::vector<std::size_t> numeric_columns(const SymbolIndex& symbols) const;
  [[nodiscard]] Rows read(std::span<const std::size_t> chosen, const SymbolIndex& symbols,
                          std::vector<std::string>& warnings) const;
  /// Gives the recipe the lags that it lacks, and returns a phrase on them for the account.
  std::string set_lags(const Rows& rows, std::span<const std::size_t> chosen, Recipe& recipe) const;
  /// Adds the chosen columns to the market. Returns how many of their values are missing, and how
  /// many there are.
  std::array<std::int64_t, 2> add_columns(const Rows& rows, std::span<const std::size_t> chosen,
                                          const Recipe& recipe, Market& market,
                                          std::vector<std::string>& warnings) const;
  /// Lines for the import's account: the unused columns, and the `revised` rows that were dropped.
  [[nodiscard]] std::string list_unused(std::span<const std::size_t> chosen,
                                        std::int64_t revised) const;

  std::string name_;
  std::filesystem::path path_;
  FormatSettings formats_;
  std::string duplicates_;
  std::vector<std::string> titles_;
  std::vector<std::string> columns_;
};

}  // namespace lockstep
