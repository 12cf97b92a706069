"""What a site has before hwcheck comes: a user, its own Python packages, a CMS software area."""

import zipfile

# podman's filter would keep PCP's agent from counting even a software event. Without the filter,
# sshd reaches the audit log and must be allowed to write it.
MAY_COUNT = ["--security-opt=seccomp=unconfined", "--cap-add=PERFMON,AUDIT_WRITE"]
NOTE_THE_USER = """\
import os, pwd
with open("/tmp/site-python-users", "a") as users:
    print(pwd.getpwuid(os.getuid()).pw_name, file=users)
"""


def metadata(name, version, needs=()):
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    return "\n".join([*fields, *(f"Requires-Dist: {need}" for need in needs), ""])


def wheel(folder, name, version, needs=()):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{name}.py", f"VERSION = {version!r}\n")
        archive.writestr(f"{info}/METADATA", metadata(name, version, needs))
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")


def stage_site(node):
    node.run("useradd --create-home --shell /bin/bash alice")
    wheels = node.folder / "wheels"
    wheels.mkdir()
    wheel(wheels, "analysis", "1.0", needs=["sitelib"])
    wheel(wheels, "sitelib", "2.0")
    wheel(wheels, "greedy", "1.0", needs=["sitelib>=2"])
    node.put(wheels, "/srv/wheels")
    node.write("/srv/site-python/sitelib.py", "VERSION = '1.0'\n")
    node.write("/srv/site-python/sitecustomize.py", NOTE_THE_USER)
    node.run("install -m 0666 /dev/null /tmp/site-python-users")
    node.write("/srv/site-python/sitelib-1.0.dist-info/METADATA", metadata("sitelib", "1.0"))
    # A stand-in: the real one needs CMSSW. Like it, it sets CMS_PATH and trips `set -u`.
    exports = "CMS_PATH=/srv/cms CMS_HOOK=ran$UNSET PATH=/srv/cms/common:$PATH"
    node.write("/srv/cms/cmsset_default.sh", f"export {exports}\n")
    node.write("/srv/cms/common/scram", "#!/bin/sh\n")
    node.run("chmod +x /srv/cms/common/scram; mkdir /srv/cms/el9_amd64_gcc12")
    node.write("/etc/security/limits.d/infiniband.conf", "* hard memlock unlimited\n")
