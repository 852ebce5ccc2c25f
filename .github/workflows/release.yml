# Builds the wheel and the Debian package for a tag, and attaches them to its release.
# It passes actionlint, but has NOT RUN yet.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    # The packages work on this release of Debian and on later systems.
    container: rust:1.95-bookworm
    steps:
      - uses: actions/checkout@v4
      - run: make wheel deb
      - name: Try both
        run: |
          apt-get install --yes ./dist/scanpath_*.deb
          scanpath synth scan --length 15s
          python3 -m venv trial
          trial/bin/pip install dist/scanpath-*.whl
          trial/bin/python -c "import scanpath; assert len(scanpath.run('ultrasound', 'scan')['captions'])"
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: dist/

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
