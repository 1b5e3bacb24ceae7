#!/bin/sh
if cmp /tests/line.txt /srv/line.txt && [ ! -e /app/ran ]; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
