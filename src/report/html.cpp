#include "report/html.hpp"

#include "base/embedded.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "model/version.hpp"
#include "report/figures.hpp"

WG_EMBEDDED(page_css)
WG_EMBEDDED(page_js)
WG_EMBEDDED(elements_js)
WG_EMBEDDED(charts_js)

namespace wg::report {
namespace {

std::string_view class_of(Style style) {
  switch (style) {
    case Style::kBold:
      return "bold";
    case Style::kDim:
      return "dim";
    case Style::kGood:
      return "good";
    case Style::kWarning:
      return "warning";
    case Style::kBad:
      return "bad";
    case Style::kPlain:
      break;
  }
  return {};
}

std::string cell_html(const Column& column, const Cell& cell) {
  const std::string text = escape_html(cell.text);
  const std::string_view shape = column.align == Align::kRight ? "number" : column.shrinks ? "cut" : "";
  const std::string classes(trim(wg::format("{} {}", shape, class_of(cell.style))));
  return wg::format("<td{}{}>{}</td>", classes.empty() ? "" : wg::format(" class=\"{}\"", classes),
                    column.shrinks ? wg::format(" title=\"{}\"", text) : "", text);
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    std::string& escaped = lines.emplace_back();
    for (const char c : printable(line)) {
      if (contains("&<>\"'", {&c, 1})) {
        escaped += wg::format("&#{};", static_cast<int>(c));
      } else {
        escaped += c;
      }
    }
  }
  return join(lines, "\n");
}

std::string html_element(std::string_view tag, std::string_view text, std::string_view css_class) {
  return wg::format("<{0}{1}>{2}</{0}>\n", tag, css_class.empty() ? "" : wg::format(" class=\"{}\"", css_class),
                    escape_html(text));
}

std::string to_html(const Table& table) {
  std::string html = "<div class=\"scroll\"><table class=\"sortable\"><thead><tr>";
  for (const Column& column : table.columns) {
    const std::string title = escape_html(column.title);
    html += wg::format("<th scope=\"col\"{}>{}</th>", column.align == Align::kRight ? " class=\"number\"" : "",
                       title.empty() ? "" : wg::format("<button type=\"button\">{}</button>", title));
  }
  html += "</tr></thead><tbody>\n";
  for (const auto& row : table.rows) {
    html += "<tr>";
    for (size_t i = 0; i < table.columns.size(); ++i) {
      html += cell_html(table.columns[i], i < row.size() ? row[i] : Cell());
    }
    html += "</tr>\n";
  }
  html += "</tbody>";
  if (table.left_out > 0) {
    html += wg::format("<tfoot><tr><td colspan=\"{}\">{}</td></tr></tfoot>", table.columns.size(),
                       more_rows(table.left_out));
  }
  return html + "</table></div>\n";
}

std::string json_element(std::string_view id, std::string_view json) {
  // In JSON a '<' can stand only inside a string, where its escape means the same and cannot end the element.
  return wg::format("<script type=\"application/json\" id=\"{}\">{}</script>\n", escape_html(id),
                    replace_all(json, "<", "\\u003c"));
}

std::string html_page(const Page& page) {
  return wg::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{0}</title>
<style>
{1}{2}</style>
</head>
<body>
<header><h1>{0}</h1><button type="button" id="theme">Light or dark</button></header>
<main>
{3}</main>
<footer>warpgauge {4}</footer>
<script>
{5}{6}{7}{8}</script>
</body>
</html>
)",
                    escape_html(page.title), embedded_page_css(), page.style, page.body, version(), embedded_page_js(),
                    embedded_elements_js(), embedded_charts_js(), page.script);
}

}  // namespace wg::report
