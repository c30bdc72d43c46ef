#include "support/tables.hpp"

#include <cmath>

#include "lockstep/data/hdf5_file.hpp"
#include "support/markets.hpp"

namespace lockstep::inline support {

RowSource MadeTable::source() const {
  return {columns, rows(), {0, rows()}, rows(), [this](Range part, RowSource::Pass) {
            return std::vector(values.begin() + part.begin * columns,
                               values.begin() + part.end * columns);
          }};
}

void MadeTable::write(const std::filesystem::path& path) const {
  Hdf5File file = Hdf5File::create(path, path);
  file.declare<float>("features", {rows(), columns});
  file.write_at("features", 0, values);
  file.write("labels", labels);
  if (!weights.empty()) file.write("weights", weights);
}

MadeTable mixed_table(int rows, int columns, double missing_share) {
  Dice dice(11);
  MadeTable table{columns};
  for (int row = 0; row < rows; ++row) {
    std::vector<float> values{3.F * dice.below(9), 1.F * dice.below(3),  7, NAN,
                              1.F * dice.below(2), 0.5F * dice.below(11)};
    while (std::ssize(values) < columns) values.push_back(dice.normal_float());
    for (int column = 0; column < columns; ++column) {
      const bool is_complete = column % 2 == 0 && column > 0 && missing_share < 0.5;
      if (!is_complete && dice.below(1000) < 1000 * missing_share) values[column] = NAN;
    }
    const double score = (values[0] == 6 || values[0] == 21 ? 1 : 0) - (values[1] == 1 ? 1 : 0) +
                         (values[6] > 0.3 ? 1 : 0) - (std::isnan(values[7]) ? 0.5 : 0) +
                         dice.normal() / 2;
    table.labels.push_back(score > 0.5 ? 2 : static_cast<float>(score > -0.5));
    table.values.insert(table.values.end(), values.begin(), values.end());
  }
  return table;
}

}  // namespace lockstep::inline support
