name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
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
      # Tests compare the docs with what the binary prints, so line ends must stay as they are.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - run: rustup update stable
      - run: cargo test --locked

  package:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      fail-fast: false
      matrix:
        os:
          - ubuntu-24.04
          - ubuntu-24.04-arm
          - macos-15-intel
          - macos-15
          - windows-2025
          - windows-11-arm
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: rustup update stable
      - run: bash .ci/package packages
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.os }}
          path: packages
          if-no-files-found: error
