# The end-to-end tests need Debian 12 with cgroup v1, which hosted runners are
# not; .ci/run runs those as well.
name: ci
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make lint race demo image
      - uses: ./
        with:
          args: image dist/image.tar
