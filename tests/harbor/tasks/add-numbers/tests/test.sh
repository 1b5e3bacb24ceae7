#!/bin/sh
if grep -qx 60 /app/sum.txt; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
