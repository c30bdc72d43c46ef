#include "lockstep/market/settings.hpp"

#include "lockstep/core/error.hpp"

namespace lockstep {

FillTime MarketSettings::fill_in(const Dataset& data) const {
  const bool closes_only = data.prices() == Prices::kCloses;
  if (fill == "auto") return closes_only ? FillTime::kClose : FillTime::kOpen;
  if (fill == "open" && closes_only)
    throw InputError(
        data.name() +
        ": --fill open needs opens, and it has closes alone; --fill close takes the next close");
  return static_cast<FillTime>(std::ranges::find(kFillNames, fill) - kFillNames.begin());
}

}  // namespace lockstep
