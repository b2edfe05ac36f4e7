#include "base/text_width.hpp"

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "base/text.hpp"

namespace wg {

size_t display_width(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; })) return text.size();
  // Our output is UTF-8 whatever the user's locale.
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (kUtf8 == nullptr) return count_characters(text);
  const locale_t before = uselocale(kUtf8);
  size_t width = 0;
  while (!text.empty()) {
    const std::string bytes(text.substr(0, std::max<size_t>(1, utf8_length(text))));
    wchar_t character = '?';
    std::mbstate_t state{};
    if (bytes.size() > 1) std::mbrtowc(&character, bytes.data(), bytes.size(), &state);
    const int columns = wcwidth(character);
    width += columns < 0 ? 1 : columns;
    text.remove_prefix(bytes.size());
  }
  uselocale(before);
  return width;
}

}  // namespace wg
