# shellcheck shell=sh
# Changes nothing.
accepted=$(default_release)
[ -n "$accepted" ] ||
    die "No patched kernel has been accepted here. Run setup.yml with hwcheck_kernel_reboot_ok."
[ "$accepted" = "$RUNNING" ] || die "This node runs $RUNNING, not the patched kernel $accepted."
