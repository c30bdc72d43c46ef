#pragma once

namespace lockstep {

/// 0 where the denominator is 0, as flat prices and idle accounts make it.
inline double ratio(double top, double bottom) { return bottom > 0 ? top / bottom : 0; }

}  // namespace lockstep
