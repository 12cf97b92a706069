# shellcheck shell=sh
if [ "$(trial_token)" = "$TOKEN" ]; then reboot_soon; fi
