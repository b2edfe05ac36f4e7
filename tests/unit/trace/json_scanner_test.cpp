#include "trace/json_scanner.hpp"

#include <gtest/gtest.h>

#include "base/random.hpp"

namespace wg::trace {
namespace {

std::string random_value(Random& random, int depth) {
  constexpr const char* kPieces[] = {"a", "{", "}", "[", "]", ",", "\\\"", "\\\\", "\\n", " ", "é", "0123456789abcdef"};
  const std::string blanks(random.below(3) == 0 ? random.below(40) : 0, random.below(2) == 0 ? ' ' : '\n');
  const uint64_t kind = random.below(depth == 0 ? 2 : 4);
  if (kind == 0) return blanks + "-12.5e3";
  std::string text = blanks + "?\"[{"[kind];
  for (uint64_t count = random.below(6); count > 0; --count) {
    text += kind == 1 ? kPieces[random.below(std::size(kPieces))]
                      : (kind == 3 ? "\"key\":" : "") + random_value(random, depth - 1) + (count > 1 ? "," : "");
  }
  return text + "?\"]}"[kind];
}

TEST(JsonScanner, SkipsExactlyOneValueAndNoticesACut) {
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const std::string value = "[" + random_value(random, 4) + "]";
    const std::string padded = value + ", \"]\"" + std::string(64, '\0');
    JsonScanner scanner({padded.data(), padded.size() - 64});
    scanner.skip_value();
    ASSERT_EQ(scanner.rest(), ", \"]\"") << value;
    ASSERT_FALSE(scanner.saw_flaw());

    const std::string cut = value.substr(0, 1 + random.below(value.size() - 1)) + std::string(64, '\0');
    JsonScanner early({cut.data(), cut.size() - 64});
    ASSERT_THROW(early.skip_value(), JsonScanner::Stuck) << cut;
    ASSERT_TRUE(early.at_end()) << cut;
  }
}

TEST(JsonScanner, TimesKeepEveryDigit) {
  EXPECT_EQ(thousandths("1712345678901234.567"), 1712345678901234567);
  EXPECT_EQ(thousandths("1.712345678901234567e15"), 1712345678901234567);
  EXPECT_EQ(thousandths("2.08"), 2080);
  EXPECT_EQ(thousandths("0.0019999"), 2);
  EXPECT_EQ(thousandths("1.5e3"), 1500000);
  EXPECT_EQ(thousandths("-1"), -1000);
  for (const char* bad : {"", "nan", "1e400", "99999999999999999999", "1x"})
    EXPECT_EQ(thousandths(bad), std::nullopt) << bad;
}

TEST(JsonScanner, Unescapes) {
  std::string scratch;
  EXPECT_EQ(unescape_json(R"(a\"\\\t\u00e9\ud83d\ude00 C:\users)", scratch), "a\"\\\té😀 C:\\users");
}

}  // namespace
}  // namespace wg::trace
