#include "report/table.hpp"

#include <gtest/gtest.h>

namespace wg::report {
namespace {

TEST(Table, AlignsByCharactersNotBytes) {
  const Table table{{{"Name"}, {"Time", Align::kRight}}, {{"é", "1 us"}, {"longer", "100 us"}}};
  EXPECT_EQ(to_terminal(table, {}), "Name      Time\né         1 us\nlonger  100 us\n");
}

TEST(Table, CutsShrinkingColumnsToTheTerminal) {
  const Table table{{{"Name", Align::kLeft, true}, {"N"}}, {{std::string(100, 'x'), "1"}}};
  EXPECT_TRUE(to_terminal(table, {.width = 40}).ends_with(std::string(34, 'x') + "...  1\n"));
}

TEST(Table, NamesStayText) {
  const Table table{{{"Name"}, {"N", Align::kRight}}, {{"=a|<b>,\"c\"", "-1"}}};
  EXPECT_EQ(to_csv(table), "Name,N\n\"'=a|<b>,\"\"c\"\"\",-1\n");
  EXPECT_EQ(to_markdown(table), "| Name | N |\n|:--|--:|\n| =a\\|\\<b\\>,\"c\" | -1 |\n");
}

}  // namespace
}  // namespace wg::report
