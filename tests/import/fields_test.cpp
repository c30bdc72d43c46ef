#include "lockstep/import/fields.hpp"

#include <gmock/gmock.h>

namespace lockstep {
namespace {

TEST(Fields, AreSplitAsSpreadsheetsWriteThem) {
  Fields fields{"left", "over", "from", "a", "longer", "line"};
  const auto split = [&](std::string_view line, char separator = ',') {
    return split_line(line, separator, fields) ? fields : Fields{"unclosed"};
  };
  EXPECT_EQ(split(R"( a , "1,5" ,,"say ""hi""",)"), (Fields{"a", "1,5", "", R"(say "hi")", ""}));
  EXPECT_EQ(split(R"(5" disk;"a "b" c")", ';'), (Fields{R"(5" disk)", R"(a "b" c)"}));
  EXPECT_EQ(split("a\t\t \"b\"\t", '\t'), (Fields{"a", "", "b", ""}));
  EXPECT_EQ(split(R"(a,"b"",c)"), Fields{"unclosed"});
  EXPECT_EQ(split(std::string(2 * kMaxColumns, ',')).size(), kMaxColumns + 1);
}

}  // namespace
}  // namespace lockstep
