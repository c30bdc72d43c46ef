#pragma once

namespace lockstep {

/// Marks a stretch of this thread's work with a name, which Nsight Systems shows as an NVTX range.
class TraceRange {
 public:
  explicit TraceRange(const char* name);
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();
};

/// Opens an NVTX range. It and `pop_nvtx_range` are defined in kernels/device.
void push_nvtx_range(const char* name);
void pop_nvtx_range();

}  // namespace lockstep
