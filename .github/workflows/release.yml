# Pushing a tag such as v1.2.3 builds the wheel, the tarball and the source archive, and attaches them to a release.
name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: false

jobs:
  build:
    name: Build and check
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - name: Check out
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - name: Check that the tag is the version
        shell: bash
        run: |
          if ! grep -qF "project(warpgauge VERSION ${GITHUB_REF_NAME#v} " CMakeLists.txt; then
            echo "::error::The tag is not the version in CMakeLists.txt."
            exit 1
          fi

      # The runner's image has conda. The system's packages are for the test that builds from a git URL with them.
      - name: Build and check
        shell: bash
        run: |
          tools/setup.sh native
          CONDA_EXE=$CONDA/bin/conda make test-dist

      - name: Keep the files
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: dist
          path: build/dist
          if-no-files-found: error

  publish:
    name: Attach to the release
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      actions: read # To download the files.
      contents: write # To make the release.
    steps:
      - name: Attach the files
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          gh run download "$GITHUB_RUN_ID" --name dist --dir dist
          (cd dist && sha256sum --check SHA256SUMS)
          gh release view "$GITHUB_REF_NAME" > /dev/null 2>&1 ||
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes
          gh release upload "$GITHUB_REF_NAME" dist/* --clobber
