# The checks that need Windows or macOS. .ci/run and `cargo xtask judge` have the others.
name: Platforms

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - name: Direct3D 12 on WARP
            runner: windows-2025
            package: bake-d3d12
            arguments: --warp
          - name: xcrun metal
            runner: macos-15
            package: bake-metal
            arguments: ""
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - uses: actions/cache@v4
        with:
          path: target
          key: ${{ matrix.runner }}-${{ hashFiles('Cargo.lock') }}
          restore-keys: ${{ matrix.runner }}-
      - name: Add Direct3D's debug layer
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          if (-not (Test-Path "$env:SystemRoot\System32\d3d12SDKLayers.dll")) {
            Add-WindowsCapability -Online -Name 'Tools.Graphics.DirectX~~~~0.0.1.0'
          }
      - name: Build bake
        run: cargo build --locked
      - name: Test
        run: cargo test --locked --package ${{ matrix.package }}
      - name: Export the example's shaders
        run: cargo run --locked -- export exported
      - name: Check them
        run: cargo run --locked --package ${{ matrix.package }} -- exported ${{ matrix.arguments }}
      # These machines lack most judges. Outside CI, a test that needs one is skipped.
      - name: Test the cache, the command, watching, workers and build scripts
        if: ${{ !cancelled() }}
        env:
          CI: "false"
        run: >-
          cargo test --locked --workspace --no-fail-fast
          --lib --test loader --test api --test cli --test editing --test build_script
      - name: Test the build script example
        if: ${{ !cancelled() }}
        shell: bash
        run: >-
          BAKE="$GITHUB_WORKSPACE/target/debug/bake" cargo test --locked
          --manifest-path examples/build-script/Cargo.toml --no-default-features
      - name: Bake the example with Microsoft's DXC, and check that too
        if: ${{ !cancelled() && runner.os == 'Windows' }}
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
          BAKE_DXC: dxc/bin/x64/dxcompiler.dll
        run: |
          gh release download v1.8.2407 --repo microsoft/DirectXShaderCompiler --pattern dxc_2024_07_31.zip
          7z x -odxc dxc_2024_07_31.zip
          sed -i '/^hlsl.compiler/d' bake.toml
          cargo run --locked -- export exported-by-dxc
          cargo run --locked --package bake-d3d12 -- exported-by-dxc --warp
