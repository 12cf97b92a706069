# shellcheck shell=bash
# Sourced from the checkout's root: puts pytest, Ansible and the linters on PATH,
# in a virtual environment that is kept outside the checkout.
tools=${HWCHECK_CACHE:-$HOME/.cache/hwcheck}/tools-$(sha256sum <tests/requirements.txt | cut -c1-12)
if [[ ! -e $tools/.complete ]]; then
    echo "Installing the test tools in $tools" >&2
    python3 -m venv --clear "$tools"
    "$tools/bin/pip" install --quiet --requirement tests/requirements.txt
    touch "$tools/.complete"
fi
PATH=$tools/bin:$PATH
