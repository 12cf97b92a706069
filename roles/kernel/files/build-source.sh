# shellcheck shell=sh
# Unpacks $IN/source and enters the kernel's tree. Sets VERSION, as its maker calls it.

unpack_source_rpm() {
    need_programs rpmbuild
    top=$WORK/rpm
    mkdir -p "$top/BUILD" "$top/SOURCES" "$top/SPECS"
    set -- --define "_topdir $top" --define "_sourcedir $top/SOURCES" \
        --define "_specdir $top/SPECS" --define "_builddir $top/BUILD"
    rpm "$@" -i --nodeps "$IN/source"
    # The spec's build requirements are for all its packages, the documentation too.
    rpmbuild "$@" --nodeps --target "$RPM_TARGET" -bp "$top"/SPECS/*.spec
    VERSION=$(rpm_version "$IN/source")
}

rpm_version() { rpm -qp --nosignature --qf '%{VERSION}-%{RELEASE}' "$1"; }

unpack_rpm() { rpm2cpio "$1" | (cd "$WORK/package" && cpio -idm --quiet); }

# Debian's linux-source and SUSE's kernel-source hold the source under /usr/src.
unpack_package() {
    mkdir "$WORK/package"
    if [ "$1" = deb ]; then
        need_programs dpkg-deb
        dpkg-deb -x "$IN/source" "$WORK/package"
    else
        need_programs rpm2cpio cpio
        unpack_rpm "$IN/source"
        VERSION=$(rpm_version "$IN/source")
        if [ -f "$IN/devel" ]; then
            [ "$(rpm_version "$IN/devel")" = "$VERSION" ] ||
                die "hwcheck_kernel_devel is no RPM of the source's version, $VERSION."
            unpack_rpm "$IN/devel"
        fi
    fi
    inner=$(find "$WORK/package" -maxdepth 4 -type f -name 'linux*.tar*' | head -n 1)
    [ -z "$inner" ] || untar "$inner" "$WORK/tree"
}

makefile_variable() { sed -n "s/^$1 *= *//p" Makefile | head -n 1; }

enter_tree() {
    # Red Hat's source RPMs also leave an unpatched "vanilla" tree.
    tree=$(find "$WORK" -maxdepth 6 -name Makefile ! -path "$WORK/*/vanilla*" -print0 |
        xargs -0 -r grep -l '^PATCHLEVEL *=' | head -n 1)
    [ -n "$tree" ] && [ -f "$(dirname "$tree")/init/main.c" ] || die "The source holds no whole Linux tree.
SUSE's is in two noarch packages: give kernel-source as hwcheck_kernel_source, and kernel-devel as hwcheck_kernel_devel."
    cd "$(dirname "$tree")" || exit
    [ -n "$VERSION" ] || VERSION=$(makefile_variable VERSION).$(makefile_variable PATCHLEVEL).$(
        makefile_variable SUBLEVEL)$(makefile_variable EXTRAVERSION)
}

unpack_source() {
    VERSION=
    need_space "$WORK" $(($(kilobytes "$IN/source") * 14)) "unpacking the source"
    # An RPM's eighth byte says whether it is a source RPM.
    case $(od -An -tx1 -N8 "$IN/source" | tr -d ' ') in
    edabeedb*01) unpack_source_rpm ;;
    edabeedb*) unpack_package rpm ;;
    213c617263683e0a) unpack_package deb ;;
    *) untar "$IN/source" "$WORK/tree" ;;
    esac
    enter_tree
}
