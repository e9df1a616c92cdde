#!/bin/sh
set -eu
if [ "$PT_serve" = true ]; then
  rm -f -- "$PT_flag"
else
  mkdir -p -- "$(dirname -- "$PT_flag")"
  touch -- "$PT_flag"
fi
echo "{\"serving\": $PT_serve}"
