# Builds bake for each system. A tag also gets a draft release with the archives.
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
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - target: x86_64-pc-windows-msvc
            runner: windows-2025
          - target: aarch64-apple-darwin
            runner: macos-15
          # The oldest, since the program needs a glibc as new as its builder's.
          - target: x86_64-unknown-linux-gnu
            runner: ubuntu-22.04
    env:
      TRIPLE: ${{ matrix.target }}
      NAME: bake-${{ matrix.target }}
      # So that users need no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - name: Build
        run: |
          cargo install --path baker --locked --target "$TRIPLE" --root "$NAME" --no-track
          cp README.md NOTICE LICENSE-APACHE LICENSE-MIT "$NAME"
          cp -R docs "$NAME"
      - name: Bake the example with it
        run: |
          "$NAME/bin/bake" pack --output example.shaders
      - name: Pack it
        run: |
          mkdir archives
          if [ "$RUNNER_OS" = Windows ]; then
            7z a "archives/$NAME.zip" "$NAME"
          else
            tar czf "archives/$NAME.tar.gz" "$NAME"
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: archives/*
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum bake-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag \
            --title "bake $GITHUB_REF_NAME" --notes "" bake-* SHA256SUMS
