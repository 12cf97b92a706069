# shellcheck shell=sh
# After the reboot: is this the new kernel, and does it pass the site's own test?

find_same_loader ||
    die "$RUNNING cannot reach the boot loader's files. Under UEFI it needs the options EFIVAR_FS and VFAT_FS."
release=$(cat "$STATE/kernels/$KEY")
if [ "$RUNNING" != "$release" ] || [ "$(trial_token)" != "$TOKEN" ]; then
    if [ -f "$TIMER.expired" ]; then
        die "$release booted, but Ansible could not reach it in time. It may have no network."
    elif "${LOADER}_ignored"; then
        die "The boot loader did not try $release. The node may not boot through $MENU."
    fi
    die "$release did not boot: it did not load, panicked or hung. The console shows which."
fi

# SSH may be up before the services that the test needs.
waited=0
while [ $waited -lt 120 ] && have systemctl; do
    case $(systemctl is-system-running 2>/dev/null || :) in
    initializing | starting) sleep 2 ;;
    *) break ;;
    esac
    waited=$((waited + 2))
done

if [ -n "$VERIFY" ]; then
    said=$(/bin/sh -c "$VERIFY" 2>&1) || die "$release failed hwcheck_kernel_verify_command (exit $?).
$said"
fi
