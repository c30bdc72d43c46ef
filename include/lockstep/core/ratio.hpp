#pragma once

namespace lockstep {

/// `top / bottom`, or 0 unless `bottom` is positive: flat prices and idle accounts make it 0.
inline double ratio(double top, double bottom) { return bottom > 0 ? top / bottom : 0; }

}  // namespace lockstep
