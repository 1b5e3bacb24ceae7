#!/bin/sh
# usage: install.sh FOLDER PACKAGES
# Installs the subjects of run.py in FOLDER: the peers, and the wheel and the npm package that are in PACKAGES.
set -eu
subjects=$(cd "$(dirname "$0")/subjects" && pwd)
packages=$(cd "$2" && pwd)
mkdir -p "$1/node"
cd "$1"

python3 -m venv venv
venv/bin/pip install --quiet 'pydantic-ai-slim[openai]' openai-agents langgraph langchain langchain-openai
venv/bin/pip install --quiet --force-reinstall --no-deps "$packages"/yoke_loop-*.whl

cd node
echo '{"type": "module"}' > package.json
npm install --silent ai @ai-sdk/openai zod typescript @types/node@20 "$packages"/yoke-loop-*.tgz
cp "$subjects"/*.ts .
npx tsc --strict --skipLibCheck --module nodenext --target es2023 --types node ./*.ts
