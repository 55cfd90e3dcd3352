name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

env:
  # The oldest Rust that Cargo.toml allows.
  RUSTUP_TOOLCHAIN: "1.95"
  CARGO_TERM_COLOR: always

jobs:
  linux:
    name: Every check, on Linux
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Allow the namespace in which Hermes runs without a network
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - run: release/trial.py git crate

  macos:
    name: Lints and tests, on macOS
    runs-on: macos-15
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked --no-fail-fast

  build:
    name: Archive and wheel, on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, options: --zig }
          - { runner: ubuntu-24.04-arm, options: --zig }
          - { runner: macos-15, options: "" }
          - { runner: macos-15-intel, options: "" }
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: release/build ${{ matrix.options }}
      - run: release/trial.py archive wheel
      - uses: actions/upload-artifact@v6
        with:
          name: petasos-${{ matrix.runner }}
          path: target/dist/
          if-no-files-found: error

  static:
    name: Static Linux programs, for x86-64 and ARM64
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: >-
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          --target x86_64-unknown-linux-musl,aarch64-unknown-linux-musl
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq --no-install-recommends qemu-user
      - run: release/build-static
      - run: release/trial.py x86_64 aarch64
      - uses: actions/upload-artifact@v6
        with:
          name: petasos-static-linux
          path: target/static/
          if-no-files-found: error
