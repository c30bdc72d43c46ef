#include "device/for_each.cuh"
#include "lockstep/features/series_steps.hpp"

namespace lockstep {

using namespace formulas;

template void gpu_for_each(Device&, int, const ShiftStep&);
template void gpu_for_each(Device&, int, const ConstantStep&);
template void gpu_for_each(Device&, int, const ColumnStep&);
template void gpu_for_each(Device&, int, const StoreFeature&);
template void gpu_for_each(Device&, int, const QuantileStep&);
template void gpu_for_each(Device&, int, const RowStep<formulas::absolute>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::sign>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::root>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::negative>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::opposite>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::add>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::subtract>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::multiply>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::divide>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::greater>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::less>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::is_above>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::is_at_least>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::is_below>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::is_at_most>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::is_equal>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::is_unequal>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::both>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::either>&);
template void gpu_for_each(Device&, int, const RowStep<formulas::choose>&);
template void gpu_for_each(Device&, int, const WindowStep<Count>&);
template void gpu_for_each(Device&, int, const WindowStep<Sum>&);
template void gpu_for_each(Device&, int, const WindowStep<Mean>&);
template void gpu_for_each(Device&, int, const WindowStep<LinearMean>&);
template void gpu_for_each(Device&, int, const WindowStep<Extreme<1>>&);
template void gpu_for_each(Device&, int, const WindowStep<Extreme<-1>>&);
template void gpu_for_each(Device&, int, const WindowStep<PlaceOfExtreme<1>>&);
template void gpu_for_each(Device&, int, const WindowStep<PlaceOfExtreme<-1>>&);
template void gpu_for_each(Device&, int, const WindowStep<Rank>&);
template void gpu_for_each(Device&, int, const WindowStep<MeanDeviation>&);
template void gpu_for_each(Device&, int, const WindowStep<Variance<true>>&);
template void gpu_for_each(Device&, int, const WindowStep<Variance<false>>&);
template void gpu_for_each(Device&, int, const WindowStep<Moment<3>>&);
template void gpu_for_each(Device&, int, const WindowStep<Moment<4>>&);
template void gpu_for_each(Device&, int, const WindowStep<Fit<Fitted::kSlope>>&);
template void gpu_for_each(Device&, int, const WindowStep<Fit<Fitted::kSquaredCorrelation>>&);
template void gpu_for_each(Device&, int, const WindowStep<Fit<Fitted::kResidual>>&);
template void gpu_for_each(Device&, int, const WindowStep<Fit<Fitted::kCorrelation>>&);
template void gpu_for_each(Device&, int, const WindowStep<Fit<Fitted::kCovariance>>&);

}  // namespace lockstep
