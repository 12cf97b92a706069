# shellcheck shell=bash
# Sourced from the checkout's root: puts pytest, Ansible and the linters on PATH,
# in a virtual environment that is kept outside the checkout.
tools=${HWCHECK_CACHE:-$HOME/.cache/hwcheck}/tools-$(sha256sum <tests/requirements.txt | cut -c1-12)

# On RHEL 8 and SUSE 15, python3 is 3.6 and a newer one goes by its version.
install_tools() {
    local python fit='import ensurepip, sys; sys.exit(sys.version_info < (3, 10))'
    for python in python3 python3.{14..10}; do
        "$python" -c "$fit" 2>/dev/null || continue
        echo "Installing the test tools in $tools" >&2
        "$python" -m venv --clear "$tools" &&
            "$tools/bin/pip" install --quiet --requirement tests/requirements.txt &&
            touch "$tools/.complete"
        return
    done
    echo "The tests need Python 3.10 or later with venv, and none is on PATH." \
        "On Debian and Ubuntu: sudo apt install python3-venv" >&2
    return 2
}

[[ -e $tools/.complete ]] || install_tools || return
PATH=$tools/bin:$PATH
