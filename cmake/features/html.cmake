# The styles and scripts of the HTML pages: src/report/assets/page.js becomes page_js.
file(GLOB html_assets CONFIGURE_DEPENDS src/report/assets/*)
foreach(asset IN LISTS html_assets)
  cmake_path(GET asset FILENAME asset_name)
  string(MAKE_C_IDENTIFIER ${asset_name} asset_name)
  warpgauge_embed(${asset_name} ${asset})
endforeach()
