#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "lockstep/data/timestamp.hpp"
#include "lockstep/import/import.hpp"
#include "support/scratch.hpp"

namespace lockstep::inline support {

/// 2022-03-14T00:00:00Z.
inline constexpr std::int64_t kMonday = 1'647'216'000 * kSecond;
inline const std::vector<Bar> kTwoBars{{kMonday, 1002.5, 1004, 1001, 1003, 7000},
                                       {kMonday + kDay, 1003, 1006, 1002, 1005.25, 0}};
inline const std::string kHeader = "date,open,high,low,close,volume\n";
inline const std::string kRows =
    "2022-03-14,1002.5,1004,1001,1003,7000\n2022-03-15,1003,1006,1002,1005.25,0\n";

/// Imports a text as the file bars.csv.
class Import : public testing::Test {
 protected:
  Imported all_of(const std::string& text) {
    return import_bars(std::vector{scratch.write("bars.csv", text)}, settings);
  }
  std::vector<Bar> bars_of(const std::string& text) {
    return all_of(text).market.series.at(0).bars;
  }
  std::string refusal(const std::string& text) {
    return refusal_of([&] { all_of(text); });
  }

  Scratch scratch;
  ImportSettings settings;
};

}  // namespace lockstep::inline support
