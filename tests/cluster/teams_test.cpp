#include "lockstep/cluster/teams.hpp"

#include <gtest/gtest.h>

namespace lockstep {
namespace {

TEST(Teams, StayInsideAHostWhereTheyCan) {
  const std::vector<std::string> in_turn{"a", "b", "a", "b", "a", "b", "a", "b"};
  EXPECT_EQ(form_teams(in_turn, 2), (std::vector{0, 1, 0, 1, 2, 3, 2, 3}));
  EXPECT_EQ(form_teams(in_turn, 3), (std::vector{0, 1, 0, 1, 0, 1, 2, 2}));
  EXPECT_EQ(form_teams(in_turn, 6), (std::vector{0, 0, 0, 0, 0, 1, 0, 1}));
}

}  // namespace
}  // namespace lockstep
