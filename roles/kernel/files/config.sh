# shellcheck shell=sh
stock_config
