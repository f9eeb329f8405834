name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: |
            ~/.cargo/registry
            target
          key: ${{ runner.os }}-${{ hashFiles('Cargo.lock', 'Cargo.toml') }}
      - run: rustup toolchain install 1.95 --component clippy,rustfmt && rustup default 1.95
      - if: runner.os == 'Windows'
        run: choco install ffmpeg --no-progress
      - run: scripts/test
      - run: cargo fmt --check
      - run: cargo clippy --all-targets -- -D warnings
      - run: scripts/package
      - uses: actions/upload-artifact@v4
        with:
          name: duetcap-${{ runner.os }}
          path: dist
