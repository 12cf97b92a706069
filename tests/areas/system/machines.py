"""A made-up two-socket node's files, in the forms that the kernel's ABI documents give."""

CPUS = "/sys/devices/system/cpu"
EDAC = "/sys/devices/system/edac/mc"
PORT = "/sys/class/infiniband/mlx5_0/ports/1"
CARD, GPU = (f"/sys/bus/pci/devices/0000:{bus}:00.0" for bus in ("41", "c1"))
RAPL = "/sys/class/powercap/intel-rapl:0"
CMDLINE = "BOOT_IMAGE=/vmlinuz root=UUID={0} ip=10.0.0.{0} nid={0} ro iommu=pt nosmt"


def memory(node0=396_000_000, node1=396_300_000):
    files = {"/proc/meminfo": f"MemTotal:       {node0 + node1} kB\nMemFree: {node0 // 3} kB"}
    for number, size in enumerate((node0, node1)):
        path = f"/sys/devices/system/node/node{number}/meminfo"
        files[path] = f"\nNode {number} MemTotal:       {size} kB\nNode {number} MemFree: 5 kB"
    return files


def device(folder, kind, ids, speed="16.0 GT/s PCIe", width=16):
    values = (kind, *ids.split(), speed, width, "active")
    names = "class vendor device current_link_speed current_link_width power/runtime_status"
    return {f"{folder}/{name}": value for name, value in zip(names.split(), values)}


def healthy():
    files = {
        "/proc/cpuinfo": "processor: 0\nmodel name: Xeon 6338\nmicrocode: 0xd0003a5",
        "/proc/cmdline": CMDLINE.format(1),
        "/run/udev/data/+dmi:id": "E:MEMORY_DEVICE_0_CONFIGURED_SPEED_MTS=3200\n"
        "E:MEMORY_DEVICE_0_SERIAL_NUMBER=SECRET\nE:MEMORY_DEVICE_1_CONFIGURED_SPEED_MTS=3200",
        "/sys/class/dmi/id/sys_vendor": "Acme",
        "/sys/class/dmi/id/product_name": "R1 ",
        "/sys/class/dmi/id/product_serial": "SECRET",
        "/sys/class/dmi/id/bios_version": "2.4",
        "/sys/class/dmi/id/bios_date": "02/10/2024",
        "/sys/class/net/eth0/address": "SECRET",
        f"{CPUS}/online": "0-1",
        f"{CPUS}/cpuidle/current_driver": "intel_idle",
        f"{CPUS}/intel_uncore_frequency/package_00_die_00/max_freq_khz": 2200000,
        f"{CPUS}/vulnerabilities/meltdown": "Not affected",
        f"{CPUS}/vulnerabilities/spectre_v2": "Mitigation: Enhanced IBRS",
        f"{RAPL}/name": "package-0",
        f"{RAPL}/enabled": 1,
        f"{RAPL}/constraint_0_name": "long_term",
        f"{RAPL}/constraint_0_power_limit_uw": 205000000,
        f"{RAPL}:0/name": "dram",
        f"{RAPL}:0/constraint_0_power_limit_uw": 0,
        f"{PORT}/state": "4: ACTIVE",
        f"{PORT}/rate": "200 Gb/sec (4X HDR)",
        f"{PORT}/gids/0": "SECRET",
        "/sys/class/infiniband/ibsSECRET/ports/1/state": "1: DOWN",
        "/sys/class/infiniband/ibsSECRET/ports/1/rate": "10 Gb/sec (4X SDR)",
        **device(CARD, "0x020700", "0x15b3 0x101b"),
        **device(GPU, "0x030200", "0x10de 0x20b0"),
        **device("/sys/bus/pci/devices/0000:00:01.0", "0x060400", "0x8086 0x347a"),
        **memory(),
    }
    for n in (0, 1):
        files[f"{CPUS}/cpu{n}/topology/physical_package_id"] = n
        files[f"{CPUS}/cpu{n}/cpufreq/scaling_max_freq"] = 3200000
        files[f"{CPUS}/cpu{n}/cpufreq/scaling_driver"] = "intel_pstate"
        files[f"{EDAC}/mc{n}/ce_count"] = files[f"{EDAC}/mc{n}/ue_count"] = 0
        for m, state in enumerate(("C1", "C6")):
            files[f"{CPUS}/cpu{n}/cpuidle/state{m}/name"] = state
            files[f"{CPUS}/cpu{n}/cpuidle/state{m}/disable"] = 0
            files[f"{EDAC}/mc{n}/dimm{m}/size"] = 65536
            files[f"{EDAC}/mc{n}/dimm{m}/dimm_mem_type"] = "Registered-DDR4"
    return files
