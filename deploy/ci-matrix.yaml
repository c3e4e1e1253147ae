# A GitHub Actions workflow for a Go operator with a crashloop.toml. Copy it to .github/workflows, and
# set the repository variable CRASHLOOP_GIT to the URL that you install crashloop from.
name: crashloop
on: [push, pull_request]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - run: go build -o bin/manager ./cmd
      - run: cargo install --locked --root . --git "$CRASHLOOP_GIT" crashloop-cli
        env:
          CRASHLOOP_GIT: ${{ vars.CRASHLOOP_GIT }}
      - uses: actions/upload-artifact@v4
        with: {name: bin, path: bin}
  shard:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {name: bin, path: bin}
      - run: chmod +x bin/*
      - run: bin/crashloop controller --seed "$GITHUB_RUN_NUMBER" --cases 2000 --shard "$SHARD/4" --out "shards/$SHARD"
        # The merge gives the verdict, and is inconclusive if a shard wrote no report.
        continue-on-error: true
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shards
  merge:
    needs: shard
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with: {name: bin, path: bin}
      - uses: actions/download-artifact@v4
        with: {pattern: shard-*, path: shards, merge-multiple: true}
      - run: chmod +x bin/*
      - run: bin/crashloop report shards/* --markdown summary.md
      - if: always()
        run: cat summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with: {name: report, path: reports/latest}
