# shellcheck shell=sh
if building || [ -f "$RESULT" ]; then report started yes; fi
