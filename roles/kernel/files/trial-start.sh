# shellcheck shell=sh
# Reboots into the new kernel, for one boot.

# A play that was killed during the trial is taken up where it was.
[ "$(trial_token)" != "$TOKEN" ] || exit 0
[ -z "$(trial_token)" ] ||
    die "Another kernel, $RUNNING, is on trial. Reboot the node, or wait until it does so itself."
check_loader

is_ours "$RUNNING" || running_arguments >"$STATE/stock.arguments"
release=$(cat "$STATE/kernels/$KEY")
marks="hwcheck.trial=$TOKEN panic=10"
if have dracut; then marks="$marks rd.shell=0 rd.emergency=reboot"; fi
marks=$marks$(timer_argument "$(cat "$STATE/stock.arguments") $ARGUMENTS")
arguments=$(with_arguments "$(cat "$STATE/stock.arguments")" "${ARGUMENTS:+$ARGUMENTS }$marks")
# The kernel cuts off the rest, and with it the marks that make a trial safe.
case $release in
2.6.[0-9][!0-9]* | 2.6.1[0-9]* | 2.6.20*) limit=255 ;;
*) limit=1900 ;;
esac
[ ${#arguments} -le $limit ] || die "The kernel's arguments are longer than $limit characters."

cat /proc/sys/kernel/panic >"$STATE/panic"
echo "$MENU" >"$STATE/menu"
# First, so that the trial cannot boot without it.
install_timer "$TRIAL_TIMEOUT"
"${LOADER}_write" "$release" "$arguments"
"${LOADER}_arm"
sync
reboot_soon
