# shellcheck shell=sh
# UEFI's variables, and whether Secure Boot would let a kernel of ours load.

EFI=/sys/firmware/efi
SHIM=605dab50-e046-4300-abb6-3dd810dd8b23

# Prints a variable's value, which follows four bytes of attributes, or nothing.
efi_variable() { [ ! -f "$EFI/efivars/$1" ] || dd if="$EFI/efivars/$1" bs=1M 2>/dev/null | tail -c +5; }

hexadecimal() { od -An -v -tx1 | tr -d ' \n'; }

demands_signature() {
    [ -d "$EFI" ] || return 1
    if [ -z "$(ls "$EFI/efivars" 2>/dev/null)" ]; then
        case $(dmesg 2>/dev/null | grep -i 'secure boot [a-z]*abled') in
        *enabled*) return 0 ;;
        *disabled*) return 1 ;;
        esac
        [ -d "$EFI/efivars" ] || return 1 # a kernel from before Secure Boot
        refuse "nothing says whether Secure Boot is on. Mount efivarfs on $EFI/efivars."
    fi
    # With "mokutil --disable-validation", shim loads any kernel.
    [ "$(efi_variable SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c | hexadecimal)" = 01 ] &&
        [ "$(efi_variable "MokSBStateRT-$SHIM" | hexadecimal)" != 01 ]
}

# The firmware's list of certificates and shim's. A long one is whole only in mok-variables.
enrolled_certificates() {
    efi_variable db-d719b2cb-3d3a-4596-a3bc-dad00e67656f
    efi_variable "MokListRT-$SHIM"
    cat "$EFI/mok-variables/MokListRT" 2>/dev/null || :
}

# check_secure_boot CERTIFICATES: the signer's and its issuers', as hexadecimal words.
check_secure_boot() {
    demands_signature || return 0
    [ -n "$1" ] || refuse "Secure Boot is on, and the kernel would not be signed.
Set hwcheck_kernel_signing_key and hwcheck_kernel_signing_certificate, or turn Secure Boot off."
    enrolled=$(enrolled_certificates | hexadecimal)
    for certificate in $1; do
        case $enrolled in *"$certificate"*) return 0 ;; esac
    done
    refuse "Secure Boot is on, and does not trust hwcheck_kernel_signing_certificate.
Enrol it with 'mokutil --import', and confirm that at the console during the next boot."
}
