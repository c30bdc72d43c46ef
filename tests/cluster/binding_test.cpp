#include "lockstep/cluster/binding.hpp"

#include <gmock/gmock.h>

#include "support/scratch.hpp"

namespace lockstep {
namespace {

using Claims = std::vector<GpuClaim>;
using testing::HasSubstr;

TEST(Binding, RanksShareAGpuOnlyWhenAsked) {
  const Claims own{{"a", "gpu0"}, {"a", "gpu1"}, {"b", "gpu2"}};
  const Claims shared{{"a", "gpu0"}, {"b", "gpu1"}, {"b", "gpu1"}};
  EXPECT_EQ(decide_binding(own, false, true), Binding::kOwnGpus);
  EXPECT_EQ(decide_binding(shared, false, true), Binding::kSharedGpus);
  EXPECT_THAT(refusal_of([&] { decide_binding(shared, false, false); }),
              HasSubstr("more ranks than GPUs on b: ranks 1 and 2"));
}

TEST(Binding, GpusOfTwoArchitecturesAreRefused) {
  const Claims mixed{{"a", "gpu0", "", "sm_90"}, {"b", "gpu1", "", "sm_80"}};
  EXPECT_THAT(refusal_of([&] { require_one_architecture(mixed); }),
              HasSubstr("a GPU of sm_90, and rank 1 on b one of sm_80"));
}

TEST(Binding, AutoFallsToTheCpuOnlyWhereNoRankHasAGpu) {
  const Claims none{{"a", "", "no driver"}, {"b", "", "no driver"}};
  const Claims some{{"a", "gpu0"}, {"b", "", "no driver"}};
  EXPECT_EQ(decide_binding(none, false, false), Binding::kCpu);
  EXPECT_THAT(refusal_of([&] { decide_binding(none, true, false); }), HasSubstr("--device cuda"));
  EXPECT_THAT(refusal_of([&] { decide_binding(some, false, false); }),
              HasSubstr("rank 1 on b has no GPU (no driver)"));
}

}  // namespace
}  // namespace lockstep
