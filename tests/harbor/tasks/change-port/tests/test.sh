#!/bin/sh
if grep -qx 'port = 9090' /app/server.ini; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
