# Builds the packages for a version tag, and attaches them to a draft release. Publishing is left to a person.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # The runtime of npm servers and Python's shim are WebAssembly, so one build of each serves all platforms.
  runtime:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup update stable && rustup default stable
      - run: scripts/build-node-runtime && scripts/build-python-shim
      - uses: actions/upload-artifact@v4
        with:
          name: runtime
          path: target/*.wasm

  build:
    needs: runtime
    strategy:
      matrix:
        # The oldest Linux decides which C library the binary needs.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      # The binary embeds the SDKs through symbolic links, which Git for Windows makes only when told to.
      - run: git config --global core.symlinks true && git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup update stable && rustup default stable
      - uses: actions/download-artifact@v5
        with:
          name: runtime
          path: target
      - run: scripts/package
        env:
          TOOLCELL_EMBED_NODE_RUNTIME: ${{ github.workspace }}/target/node-runtime.wasm
          TOOLCELL_EMBED_PYTHON_SHIM: ${{ github.workspace }}/target/python-shim.wasm
          AWS_LC_SYS_PREBUILT_NASM: 1
      - uses: actions/upload-artifact@v4
        with:
          name: packages-${{ matrix.runner }}
          path: |
            target/packages/*.whl
            target/packages/*.tar.gz

  release:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          pattern: packages-*
          path: target/packages
          merge-multiple: true
      - run: scripts/package --join
      - if: github.ref_type == 'tag'
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag target/packages/*
        env:
          GH_TOKEN: ${{ github.token }}
