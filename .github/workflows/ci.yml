name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the upgrade tests install the release from history
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
      - run: PATH="$RUNNER_TEMP/bin:$PATH" .ci/run

  # The installed product under each system's own service manager. The runner is thrown away afterwards.
  service:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 15
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install . pytest pytest-xdist
      - run: pytest tests/cli/test_service_definitions.py
      - if: runner.os == 'Windows'
        run: pytest tests/windows
      - run: onemind demo
      - name: Start a systemd user manager
        if: runner.os == 'Linux'
        run: |
          sudo loginctl enable-linger "$USER"
          sudo systemctl start "user@$(id -u).service"
          echo "XDG_RUNTIME_DIR=/run/user/$(id -u)" >> "$GITHUB_ENV"
      - name: Install the service, carry an edit, and leave
        run: |
          cd "$RUNNER_TEMP"
          export ONEMIND_HOME="$RUNNER_TEMP/my 100% 记忆"
          onemind init store
          onemind agent add ann --workspace ann
          onemind agent add bob --workspace bob
          onemind service install
          onemind service restart
          echo "- hello" > ann/MEMORY.md
          for _ in $(seq 60); do grep -qs hello bob/MEMORY.md && break; sleep 1; done
          grep hello bob/MEMORY.md
          onemind status
          onemind service logs
          onemind eject --yes
