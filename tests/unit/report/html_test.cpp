#include "report/html.hpp"

#include <gmock/gmock.h>

namespace wg::report {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Html, NamesStayText) {
  EXPECT_EQ(escape_html("k<\"a\">&'\n\x1b\xff"), "k&#60;&#34;a&#34;&#62;&#38;&#39;\n\\x1b\\xff");
  const Table table{.columns = {{"<i>", Align::kLeft, true}}, .rows = {{"\"><img>"}, {}}};
  const std::string page = html_page({.title = "</title><b>", .body = to_html(table)});
  for (const char* markup : {"<i>", "<img>", "</title><b>"}) EXPECT_THAT(page, Not(HasSubstr(markup)));
}

TEST(Html, DataCannotEndItsElement) {
  EXPECT_EQ(json_element("data", R"(["</script>"])"),
            "<script type=\"application/json\" id=\"data\">[\"\\u003c/script>\"]</script>\n");
}

}  // namespace
}  // namespace wg::report
