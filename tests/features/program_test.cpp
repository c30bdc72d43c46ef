#include "lockstep/features/program.hpp"

#include <gmock/gmock.h>

#include "lockstep/features/sets.hpp"
#include "support/scratch.hpp"

namespace lockstep {
namespace {

using testing::HasSubstr;
using testing::Not;

Program program_of(const std::string& text) {
  Program program;
  program.define({"own.txt", text});
  program.check_columns(std::vector<std::string>{"pe_ratio"});
  return program;
}

std::string refusal(const std::string& text) {
  return refusal_of([&] { program_of(text); });
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(Expression, HasPythonsOrderOfOperations) {
  for (const auto& [text, value] : {std::pair("1 + 2 * 3", 7.0),
                                    {"(1 + 2) * 3", 9},
                                    {"8 / 4 / 2", 1},
                                    {"8 - 4 - 2", 2},
                                    {"-2 ** 2", -4},
                                    {"2 ** 3 ** 2", 512},
                                    {"2 ** -1", 0.5},
                                    {"1 + 1 > 1", 1},
                                    {"(1 > 2) & (1 > 2) | (2 > 1)", 1},
                                    {"1e-2 + .5 + 2.", 2.51}}) {
    const Program program = program_of(std::string("x = ") + text);
    EXPECT_DOUBLE_EQ(program.nodes()[program.features()[0].node].parameter, value) << text;
  }
}

TEST(Expression, MayBePastedAsPeopleKeepThem) {
  for (const char* text : {"x = Mean($close,5)/$close", "\n# note\nx=mean( $CLOSE , 5 )/$Close # a",
                           "x: Mean($close,\n  5)\n  / $close", R"("x": "Mean($close, 5)/$close",)",
                           "x\u00A0=\u00A0Mean($close, 10 \u2212 5)/$close;"}) {
    const Program program = program_of(std::string("plain = Mean($close, 5) / $close\n") + text);
    EXPECT_EQ(program.features()[1].node, program.features()[0].node) << text;
  }
}

TEST(Expression, ReachesAsFarAsItsWindowsAddUpTo) {
  const Program program = program_of(
      "a = $close\nb = Ref($close, 3)\nc = Mean($b, 5)\nd = Corr($c, Delta($open, 20), 10)\n"
      "e = CSRank($c)\nf = EMA($close, 0.5)");
  std::vector<std::int64_t> reaches;
  for (const Program::Feature& feature : program.features())
    reaches.push_back(program.reach(feature.node));
  EXPECT_THAT(reaches, testing::ElementsAre(0, 3, 7, 29, 7, 23));
  EXPECT_EQ(program.warmup(), 29);
  Program label;
  EXPECT_EQ(label.ahead(label.add({"flag", "Ref(Max($high, 4), -5) / Ref($close, -1)"},
                                  Program::Future::kAllowed)),
            5);
}

TEST(Expression, AMistakeGetsItsLineAndColumnAndACaret) {
  EXPECT_EQ(refusal("a = $close\n\né = 1 + Meen($close, 5)\n"),
            "own.txt, line 3, column 9: there is no operator \"Meen\"; did you mean Mean?\n"
            "  é = 1 + Meen($close, 5)\n"
            "          ^");
}

TEST(Expression, EachMistakeIsNamed) {
  for (const auto& [text, cause] : {
           std::pair("x = $clsoe", "did you mean $close?"),
           {"x = $pe_ration", "did you mean $pe_ratio?"},
           {"x = close", "needs a $"},
           {"x = Ref($close, -1)", "column 17: a negative number of bars reads the future"},
           {"x = Delta($close, 1 - 2)", "reads the future"},
           {"x = Mean($close, -5)", "reads the future"},
           {"x = EMA($close, -5)", "reads the future"},
           {"x = Mean($close, 0)", "has no bound"},
           {"x = Ref($close, 0)", "has no bound"},
           {"x = Max($close, $open)", "plain number"},
           {"x = Mean($close, 2.5)", "whole number"},
           {"x = Std($close, 1)", "at least 2"},
           {"x = Corr($close, 5)", "Corr(x, y, bars)"},
           {"x = Rank($close)", "CSRank"},
           {"x = Quantile($close, 5, 80)", "from 0 to 1"},
           {"x = TResample($close, '1d', 'last')", "future"},
           {"x = ($close", ") is missing"},
           {"x = $close +", "a value is missing"},
           {"x = $close ^ 2", "**"},
           {"x = 1 < $close < 2", "parentheses"},
           {"x = 1e999", "out of range"},
           {"x = $y\ny = 1", "only those above it"},
           {"x = 1\nX = 2", "line 2, column 1: there is already"},
           {"pe_ratio = 1\nx = $pe_ratio", "both a column and a feature"},
           {"Mean($close, 5)", "name = expression"},
           {"x = __import__('os').system('true')", "own.txt, line 1"},
       })
    EXPECT_THAT(refusal(text), HasSubstr(cause)) << text;
  EXPECT_THAT(refusal("x = Zebra($close)"), Not(HasSubstr("did you mean")));
}

TEST(Expression, IsRefusedPastEachLimitAndNotBefore) {
  const auto nested = [](int depth) {
    return "x = " + repeated("Abs(", depth) + "$close" + repeated(")", depth);
  };
  const auto features = [](std::size_t count) {
    std::string text;
    while (count > 0) text += "f" + std::to_string(count--) + " = $close\n";
    return text;
  };
  for (const std::string& text :
       {nested(kMaxNesting), features(kMaxDefinedFeatures), "x = 1" + repeated("+1", 4999),
        std::string("x = Mean($close, 100000)")})
    EXPECT_EQ(refusal(text), "no error");
  for (const std::string& text :
       {nested(kMaxNesting + 1), nested(100'000), "x = " + repeated("-", 100'000),
        features(kMaxDefinedFeatures + 1), "x = 1" + repeated("+1", 1'000'000),
        std::string("x = Mean($close, 100001)"), std::string("x = EMA($close, 1e5)"),
        "x = " + repeated("Ref(", 11) + "$close" + repeated(", 100000)", 11)})
    EXPECT_THAT(refusal(text), HasSubstr("the limit of")) << text.substr(0, 40);
}

TEST(FeatureChoice, TakesNamesPatternsAndSets) {
  const std::vector<std::string> names{"MA5", "MA10", "gap", "KMID", "a+b", "own"};
  const auto columns = [&](const char* use, const char* drop) {
    return FeatureChoice{use, drop}.columns(names, 6);
  };
  EXPECT_THAT(columns("ma*,own", ""), testing::ElementsAre(0, 1, 5));
  EXPECT_THAT(columns("alpha158", "MA1?"), testing::ElementsAre(0, 3));
  EXPECT_THAT(columns("builtin+own", ""), testing::ElementsAre(2, 5));
  EXPECT_THAT(columns("a+b", "none"), testing::ElementsAre(4));
  EXPECT_THAT(refusal_of([&] { columns("KMDI", ""); }), HasSubstr("did you mean KMID?"));
  EXPECT_THAT(refusal_of([&] { columns("", "*"); }), HasSubstr("leave no feature"));
}

}  // namespace
}  // namespace lockstep
