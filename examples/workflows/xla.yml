# For a checkout of XLA: builds only its PJRT plugin, and benchmarks that. The runners need Bazel and clang.
# Copy this to .github/workflows/, then set the runners' labels and the suite's path. The repository variables
# WARPGAUGE_REPOSITORY (owner/name) and WARPGAUGE_COMMIT (a full hash) say which warpgauge to use.
name: XLA benchmarks

on:
  schedule:
    - cron: "23 */6 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Accept a slowdown as the new baseline
        type: boolean
        default: false

permissions:
  contents: read

# Each run builds on the history that the one before it saved.
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: false

jobs:
  benchmark:
    name: Benchmark on ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: h100
            labels: [self-hosted, linux, h100]
          - name: l4
            labels: [self-hosted, linux, l4]
    runs-on: ${{ matrix.labels }}
    timeout-minutes: 350
    steps:
      - name: Check out XLA
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - name: Check out warpgauge
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ vars.WARPGAUGE_REPOSITORY || github.repository }}
          ref: ${{ vars.WARPGAUGE_COMMIT }}
          path: .warpgauge
          persist-credentials: false

      - name: Build the PJRT plugin
        shell: bash
        run: |
          ./configure.py --backend=CUDA
          bazel build -c opt //xla/pjrt/c:pjrt_c_api_gpu_plugin.so
          # Its server would compete with the benchmarks for the CPU.
          bazel shutdown

      - name: Benchmark
        uses: ./.warpgauge # zizmor: ignore[self-repository] It is the checkout above, not a part of this repository.
        with:
          suite: .warpgauge/examples/suite.toml
          plugin: bazel-bin/xla/pjrt/c/pjrt_c_api_gpu_plugin.so
          name: ${{ matrix.name }}
          accept: ${{ inputs.accept || false }}
