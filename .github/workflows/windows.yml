# What Wine cannot show: Microsoft's compilers and runtime, the real loader and file system, and live ETW.
name: Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  self-test:
    name: ${{ matrix.compiler }}, ${{ matrix.library }}
    runs-on: windows-2022
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        compiler: [MSVC, clang-cl]
        library: [static, DLL]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: '3.12'
      - name: Install Chart.js
        run: npm install --prefix "$RUNNER_TEMP" chart.js@3.9.1
      # vcpkg installs what vcpkg.json lists. Without a build type, vcpkg offers its debug libraries first.
      - name: Configure
        env:
          TOOLSET: ${{ matrix.compiler == 'MSVC' && 'v143' || 'ClangCL' }}
          SHARED: ${{ matrix.library == 'DLL' && 'ON' || 'OFF' }}
        run: >-
          cmake -S . -B build -A x64 -T "$TOOLSET" -DBUILD_SHARED_LIBS="$SHARED"
          --toolchain "$VCPKG_INSTALLATION_ROOT/scripts/buildsystems/vcpkg.cmake"
          -DVCPKG_TARGET_TRIPLET=x64-windows-static-md -DCMAKE_BUILD_TYPE=Release
          -DTACHO_CHARTJS:FILEPATH="$(cygpath -m "$RUNNER_TEMP")/node_modules/chart.js/dist/chart.min.js"
      - name: Build
        run: cmake --build build --config Release --parallel
      - name: Install
        run: cmake --install build --config Release --prefix "$RUNNER_TEMP/tacho"
      - name: Test
        run: python -m tests.windows.self_test build/bin/Release
      # The runner is an administrator, so a skip, which exits with 77, is a failure here.
      - name: Test live ETW
        if: ${{ !cancelled() }}
        run: python -m tests.windows.etw_test build/bin/Release
