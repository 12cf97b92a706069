# shellcheck shell=sh

# need_space FOLDER KILOBYTES PURPOSE
need_space() {
    free=$(df -Pk "$1" | awk 'NR == 2 { print $4 }')
    [ "$free" -ge "$2" ] ||
        die "$1 has $((free / 1024)) MB free, and $3 needs $(($2 / 1024 + 1)) MB."
}

kilobytes() { du -skL "$@" | awk '{ sum += $1 } END { print sum }'; }

need_programs() {
    missing=
    for program; do have "$program" || missing="$missing $program"; done
    [ -z "$missing" ] || die "Install these programs on $(uname -n) first:$missing"
}

# untar ARCHIVE FOLDER
untar() {
    # Old tars do not tell compressions apart by themselves.
    case $(od -An -tx1 -N3 "$1" | tr -d ' ') in
    1f8b*) set -- "$1" "$2" --use-compress-program=gzip ;;
    425a68) set -- "$1" "$2" --use-compress-program=bzip2 ;;
    fd377a) set -- "$1" "$2" --use-compress-program=xz ;;
    esac
    mkdir -p "$2"
    # In the tarballs of Linux 2.6 everybody may write to every file.
    tar -xf "$1" -C "$2" --no-same-owner --no-same-permissions ${3:+"$3"} ||
        die "The source is no tar archive, or is damaged."
}
