#include "kernels/expr/parser.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "kernels/core/errors.h"

namespace aggbench::expr {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

std::string error_of(const std::string& text) {
  try {
    parse(text, "my.expr");
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

struct Mistake {
  std::string line;
  int column;
  std::string cause;
};

TEST(Parser, GivesTheFileLineColumnAndCause) {
  const std::string inputs = "input x: node[F]\ninput u: edge[8]\ninput w: parameter[8, F]\n";
  const std::vector<Mistake> mistakes = {
      {"y = x[i]", 1, "expected input, scatter, gather, linear or output but found 'y'"},
      {"gather y = x[i] +", 18, "expected a value but found the end of the line"},
      {"gather y = x[i] x[i]", 17, "expected the end of the line but found 'x'"},
      {"gather y = sum(x[j]", 15, "'(' is never closed"},
      {"gather y = sum(x[j)", 17, "'[' is never closed"},
      {"gather y = sum(x(j))", 16, "'x' is a tensor; write x[j]"},
      {"gather y = sum(x[j] @ w)", 21, "'@' needs a statement of its own"},
      {"linear y = relu(x @ w)", 12, "linear takes only 'x @ w'"},
      {"input weight: node", 7, "'weight' is built in"},
      {"gather y = x[i] ^ 2", 17, "'^' has no meaning here"},
      {"gather y = \xE2\x88\x92x[i]", 12, "not ASCII"},
      {"gather y = 1e99", 12, "'1e99' is not a number that fp32 holds"},
      {"gather y = 2x[i]", 12, "'2x' is not a number"},
      {"gather y = sum(h[j])", 16, "unknown name 'h'"},
      {"gather y = y[i]", 12, "unknown name 'y'"},
      {"gather y = cos(x[i])", 12, "unknown function 'cos'"},
      {"gather y = exp(1, 2)", 12, "'exp' takes 1 argument, not 2"},
      {"gather y = sum(1, 2)", 12, "'sum' takes 1 argument, not 2"},
      {"gather x = 1", 8, "'x' is defined already"},
      {"gather y = sum(x[j] * u[e])", 21, "'*' joins widths F and 8"},
      {"gather y = sum(x[j]) + x[j]", 24, "put it inside sum, max or mean"},
      {"gather y = dot(x[i], x[j])", 22, "put it inside sum, max or mean"},
      {"gather y = sum(x[e])", 18, "write x[i] for the target or x[j] for the source"},
      {"gather y = sum(u)", 16, "write u[e]"},
      {"gather y = sum(u[e, 8])", 21, "a feature from 0 to 7"},
      {"gather y = x[i, 0]", 17, "only a fixed width has features to pick from"},
      {"gather y = w", 12, "only linear can use"},
      {"linear y = x @ w", 16, "'x' has width F, so 'w' must be a parameter[F, WIDTH]"},
      {"linear y = u @ w", 12, "'u' is not a node tensor"},
      {"input v: graph", 10, "expected node, edge or parameter"},
      {"input v: node[0]", 15, "a width from 1 to 32768"},
      {"output x", 8, "'x' is an input"},
      {"gather y = 1", 13, "the program has no output"}};
  for (const auto& [line, column, cause] : mistakes) {
    const std::string error = error_of(inputs + line + "\n");
    EXPECT_THAT(error, StartsWith(concat("my.expr, line 4, column ", column, ": "))) << line;
    EXPECT_THAT(error, HasSubstr(cause)) << line;
  }
}

TEST(Parser, SaysThatAParameterTakesNoPlace) {
  EXPECT_THAT(error_of("input b: parameter[F]\ngather y = b[i]"), HasSubstr("; write b"));
}

TEST(Parser, RefusesOutputsThatCannotBeStored) {
  EXPECT_THAT(error_of("input x: node[F]\nscatter m = x[j]\noutput m"), HasSubstr("never stored"));
  EXPECT_THAT(error_of("gather y = 1\noutput y, y"), HasSubstr("an output already"));
}

TEST(Parser, RefusesWhatIsPastALimit) {
  const auto nested = [](int depth) {
    return "gather y = " + repeated("(", depth) + "1" + repeated(")", depth) + "\noutput y";
  };
  EXPECT_EQ(error_of(nested(kDeepestNesting)), "no error");
  EXPECT_THAT(error_of(nested(kDeepestNesting + 1)), HasSubstr("limit of 32 levels"));
  EXPECT_THAT(error_of("gather y = " + repeated("-", 60'000)), HasSubstr("limit of 32 levels"));
  EXPECT_THAT(error_of("gather y = 1" + repeated("+1", 30'000)), HasSubstr("limit of 64 values"));
  EXPECT_THAT(error_of("gather y = 1" + repeated("+sum(1)", 64)), HasSubstr("limit of 64 tensors"));
  EXPECT_THAT(error_of("gather " + repeated("y", 65)), HasSubstr("limit of 64 characters"));
  EXPECT_THAT(error_of(repeated("#", 65'537)), HasSubstr("limit of 65536 bytes"));
}

TEST(Parser, ReadsAProgramTheSameHoweverItIsSaved) {
  const std::string clean = parse("gather y = sum(1 + 2)\noutput y\n", "").canonical_text;
  for (const std::string text :
       {"\xEF\xBB\xBFgather y = sum(1 + 2)\r\noutput y\r\n", "gather y = sum(1 + 2)\routput y",
        "# caf\xC3\xA9\n\n\tgather y=sum(1 +  # more\n 2) \n\noutput y"}) {
    EXPECT_EQ(parse(text, "").canonical_text, clean);
  }
  EXPECT_NE(parse("gather y = sum(1 + 3)\noutput y\n", "").canonical_text, clean);
  EXPECT_THAT(error_of("\r\n\r\ngather y = ?"), HasSubstr("line 3, column 12"));
  EXPECT_THAT(error_of(std::string("\xFF\xFEg\0", 4)), HasSubstr("save the file as UTF-8"));
}

}  // namespace
}  // namespace aggbench::expr
