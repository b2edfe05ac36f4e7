#include "base/text.hpp"

#include <gmock/gmock.h>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/units.hpp"

namespace wg {
namespace {

TEST(Text, GlobMatchesTheWholeText) {
  EXPECT_TRUE(glob_match("a*c?", "abbcd"));
  EXPECT_TRUE(glob_match("*", ""));
  EXPECT_FALSE(glob_match("a*c", "abcd"));
}

TEST(Text, SuggestsOnlyNearWords) {
  EXPECT_EQ(did_you_mean("timeuot", {"tags", "timeout"}), "Did you mean 'timeout'?");
  EXPECT_EQ(did_you_mean("banana", {"tags", "timeout"}), "");
}

TEST(Text, PrintableNeverHoldsAControlByteOrInvalidUtf8) {
  EXPECT_EQ(printable("é\x1b[2J\xff"), "é\\x1b[2J\\xff");
  Random random(1);
  for (int round = 0; round < 200; ++round) {
    std::string bytes;
    for (int i = 0; i < 40; ++i) bytes += static_cast<char>(random.next());
    const std::string shown = printable(bytes);
    for (std::string_view rest = shown; !rest.empty(); rest.remove_prefix(utf8_length(rest))) {
      ASSERT_GT(utf8_length(rest), 0U);
      ASSERT_GE(static_cast<unsigned char>(rest[0]), ' ');
    }
  }
}

TEST(Errors, PointAtTheLineAndColumn) {
  const std::string text = "first\nsé cond\nthird";
  EXPECT_STREQ(error_at("f", text, offset_of(text, 2, 4), "bad").what(), "f:2:4: bad\n  sé cond\n     ^");
}

TEST(Units, DurationsAreTakenAsTyped) {
  EXPECT_EQ(parse_duration_ns("90s"), 90 * kSecond);
  EXPECT_EQ(parse_duration_ns("1m30s"), 90 * kSecond);
  EXPECT_EQ(parse_duration_ns("1.5 ms"), 1'500'000);
  EXPECT_EQ(parse_duration_ns("2"), 2 * kSecond);
  for (const char* bad : {"", "-1s", "1 2", "1m30", "nan", "inf", "1e30s", "1,5s"}) {
    EXPECT_THROW(parse_duration_ns(bad), Error) << bad;
  }
}

TEST(Units, SizesAreTakenAsTyped) {
  EXPECT_EQ(parse_size_bytes("8G"), int64_t{8} << 30);
  EXPECT_EQ(parse_size_bytes("8GiB"), int64_t{8} << 30);
  EXPECT_EQ(parse_size_bytes("1.5 GB"), 1'500'000'000);
  EXPECT_THROW(parse_size_bytes("8X"), Error);
}

TEST(Units, RoundingCarriesIntoTheNextUnit) {
  EXPECT_EQ(format_duration(2592), "2.592 us");
  EXPECT_EQ(format_duration(999'990), "1.000 ms");
  EXPECT_EQ(format_duration(99'999), "100.0 us");
  EXPECT_EQ(format_bytes(196'608), "192 KiB");
  EXPECT_EQ(format_count(-1'234'567), "-1,234,567");
  EXPECT_EQ(format_percent(0.996), "99.6%");
}

}  // namespace
}  // namespace wg
