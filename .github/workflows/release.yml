# Builds the archive, the wheel and the npm package for a tag such as v0.1.0, and publishes them.
# The environment `release` needs trusted publishing set up for `yoke-loop` on PyPI and on npm.
name: release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  build:
    # The packages need a C library no older than the builder's.
    runs-on: ubuntu-22.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: "24"
      - run: rustup default 1.95.0
      - run: make wheel npm FROM=dist
      - name: Check that both packages run, and have the tag's version
        run: |
          version=${GITHUB_REF_NAME#v}
          python -m venv "$RUNNER_TEMP/python"
          "$RUNNER_TEMP/python/bin/pip" install target/dist/yoke_loop-"$version"-*.whl
          npm install --prefix "$RUNNER_TEMP/node" "$PWD/target/dist/yoke-loop-$version.tgz"
          test "$("$RUNNER_TEMP/python/bin/yoke" --version)" = "yoke $version"
          test "$("$RUNNER_TEMP/node/node_modules/.bin/yoke" --version)" = "yoke $version"
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: target/dist/yoke*

  publish:
    needs: build
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - uses: actions/setup-node@v4
        with:
          node-version: "24"
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" ./yoke*
        env:
          GH_TOKEN: ${{ github.token }}
      - run: mkdir dist && mv ./*.whl dist
      - uses: pypa/gh-action-pypi-publish@release/v1
      - run: npm publish ./yoke-loop-*.tgz
