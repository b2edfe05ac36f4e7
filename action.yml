name: warpgauge
description: Benchmark a suite on this runner's GPU, and compare it with its last good results

inputs:
  suite:
    description: A TOML suite, or one HLO or StableHLO file
    required: true
  name:
    description: Tells this job's history and artifact from those of other jobs. Letters, digits, dots and dashes.
    default: default
  plugin:
    description: The PJRT plugin for HLO, instead of an installed one
    default: ""
  device:
    description: gpu, cpu or auto
    default: gpu
  processes:
    description: Fresh processes for each benchmark. Ten catch a 1% slowdown at 0.2% noise in a suite of twenty.
    default: "10"
  threshold:
    description: The smallest change to report
    default: 0.5%
  arguments:
    description: More arguments for `warpgauge run`, one on each line
    default: ""
  accept:
    description: Make these results the baseline even if they are slower
    default: "false"
  binary:
    description: A warpgauge binary to use, instead of building this one
    default: ""

outputs:
  verdict:
    description: slower, failed, inconclusive, faster, same, or no-baseline
    value: ${{ steps.compare.outputs.verdict }}
  results:
    description: The folder with results.json, report.html and each benchmark's xspace.pb
    value: ${{ steps.prepare.outputs.results }}

runs:
  using: composite
  steps:
    - id: prepare
      name: Prepare
      shell: bash
      env:
        NAME: ${{ inputs.name }}
        BINARY: ${{ inputs.binary }}
      run: |
        if [[ ! $NAME =~ ^[A-Za-z0-9][A-Za-z0-9._-]*$ ]]; then
          echo "::error title=warpgauge::The name may hold only letters, digits, dots, dashes and underscores."
          exit 2
        fi
        if [ -z "$BINARY" ]; then
          make -C "$GITHUB_ACTION_PATH"
          BINARY=$GITHUB_ACTION_PATH/build/warpgauge
        fi
        results=$(mktemp -d "$RUNNER_TEMP/warpgauge-$NAME.XXXXXX")
        {
          echo "binary=$BINARY"
          echo "results=$results"
          # The path is part of a cache's identity, so it must be the same on every runner.
          echo "history=.warpgauge-history/$NAME.db"
        } >> "$GITHUB_OUTPUT"

    - name: Describe the machine
      shell: bash
      env:
        WARPGAUGE: ${{ steps.prepare.outputs.binary }}
        RESULTS: ${{ steps.prepare.outputs.results }}
      run: |
        # What is missing need not matter to this suite; the next step says if it does.
        "$WARPGAUGE" doctor 2>&1 | tee "$RESULTS/machine.txt" || true

    - name: Restore the history
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.history }}
        key: warpgauge/${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: warpgauge/${{ inputs.name }}/

    - name: Run the suite
      shell: bash
      env:
        WARPGAUGE: ${{ steps.prepare.outputs.binary }}
        RESULTS: ${{ steps.prepare.outputs.results }}
        SUITE: ${{ inputs.suite }}
        PLUGIN: ${{ inputs.plugin }}
        DEVICE: ${{ inputs.device }}
        PROCESSES: ${{ inputs.processes }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        options=(--out "$RESULTS" --device "$DEVICE" --processes "$PROCESSES")
        if [ -n "$PLUGIN" ]; then options+=(--plugin "$PLUGIN"); fi
        while IFS= read -r line; do
          if [ -n "$line" ]; then options+=("$line"); fi
        done <<< "$ARGUMENTS"

        # A benchmark's name or error must not be taken for a workflow command.
        token=$(head -c 16 /dev/urandom | sha256sum | cut -c 1-32)
        echo "::stop-commands::$token"
        status=0
        "$WARPGAUGE" run "${options[@]}" -- "$SUITE" 2>&1 || status=$?
        echo "::$token::"
        # A failed benchmark (1) and a doubtful figure (3) are for the comparison to report.
        if [ "$status" != 1 ] && [ "$status" != 3 ]; then exit "$status"; fi

    - id: compare
      name: Compare with the last good results
      shell: bash
      env:
        WARPGAUGE: ${{ steps.prepare.outputs.binary }}
        RESULTS: ${{ steps.prepare.outputs.results }}
        HISTORY: ${{ steps.prepare.outputs.history }}
        THRESHOLD: ${{ inputs.threshold }}
        ACCEPT: ${{ inputs.accept }}
      run: |
        status=0
        "$WARPGAUGE" compare "$RESULTS" --history "$HISTORY" --record --threshold "$THRESHOLD" --json \
          --markdown "$RESULTS/comparison.md" --html "$RESULTS/report.html" > "$RESULTS/comparison.json" || status=$?
        if [ "$status" = 2 ] || [ "$status" -gt 3 ]; then exit "$status"; fi
        cat "$RESULTS/comparison.md" >> "$GITHUB_STEP_SUMMARY"
        if [ "$ACCEPT" = true ]; then "$WARPGAUGE" history add "$RESULTS" --history "$HISTORY"; fi
        cp "$HISTORY" "$RESULTS/history.db"

        verdict=$(sed -n 's/^  "verdict": "\([a-z]*\)",$/\1/p' "$RESULTS/comparison.json")
        if [ "$verdict" = inconclusive ] && ! grep -q '^ *"old_ns": ' "$RESULTS/comparison.json"; then
          verdict=no-baseline
        elif grep -q '^ *"verdict": "failed",$' "$RESULTS/comparison.json"; then
          # It outranks a slowdown here, since only that can be accepted.
          verdict=failed
        fi
        echo "verdict=$verdict" >> "$GITHUB_OUTPUT"

    - name: Save the history
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.prepare.outputs.history }}
        key: warpgauge/${{ inputs.name }}/${{ github.run_id }}-${{ github.run_attempt }}

    - name: Upload the results
      if: always() && steps.prepare.outcome == 'success'
      uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
      with:
        name: warpgauge-${{ inputs.name }}-${{ github.run_attempt }}
        path: ${{ steps.prepare.outputs.results }}

    - name: Give the verdict
      shell: bash
      env:
        VERDICT: ${{ steps.compare.outputs.verdict }}
        ACCEPT: ${{ inputs.accept }}
      run: |
        case "$VERDICT" in
          same | faster) echo "Nothing is slower." ;;
          no-baseline) echo "::warning title=warpgauge::There is no baseline yet; these results are the first." ;;
          inconclusive) echo "::warning title=warpgauge::The comparison is inconclusive; the job summary says why." ;;
          failed) echo "::error title=warpgauge::A benchmark failed; see the job summary." && exit 1 ;;
          *)
            if [ "$ACCEPT" = true ]; then
              echo "::warning title=warpgauge::A benchmark is slower, and is accepted as the new baseline."
            else
              echo "::error title=warpgauge::A benchmark is slower; see the job summary."
              exit 1
            fi
            ;;
        esac
