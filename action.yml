name: kubeneeds
description: Check that Kubernetes node components have what they need
inputs:
  args:
    description: The command and its arguments, split at spaces, such as "image oci:./image --mode nftables"
    required: true
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - shell: bash
      env:
        ARGS: ${{ inputs.args }}
      run: |
        CGO_ENABLED=0 go -C "$GITHUB_ACTION_PATH" build -trimpath -o "$RUNNER_TEMP/kubeneeds" ./cmd/kubeneeds
        read -r -d '' -a args <<<"$ARGS" || true
        "$RUNNER_TEMP/kubeneeds" "${args[@]}"
