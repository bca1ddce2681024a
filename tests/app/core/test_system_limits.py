"""Cgroup limits, read from fake /proc and /sys trees."""

import psutil
import pytest

from streamglass.app.core.system_limits import count_available_cores, get_memory_limit

V2_MOUNT = "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n"
V1_MOUNTS = (
    "33 32 0:30 {root} /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
    "35 32 0:32 {root} /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
    "36 32 0:33 {root} /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
    "42 32 0:39 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
)
V1_CGROUPS = "4:memory:{path}\n3:cpu,cpuacct:{path}\n2:cpuset:/\n0::/\n"
V1_UNLIMITED_BYTES = "9223372036854771712"

# Each has /proc/self/cgroup, /proc/self/mountinfo and the files in /sys/fs/cgroup, for 5000 bytes and 2.5 cores.
LIMITED_TREES = {
    "v2 container": ("0::/\n", V2_MOUNT, {"memory.max": "5000", "cpu.max": "250000 100000"}),
    "v2 unit in a slice": (
        "0::/class.slice/glass.service\n",
        V2_MOUNT,
        {
            "class.slice/memory.max": "5000",
            "class.slice/cpu.max": "max 100000",
            "class.slice/glass.service/memory.max": "9000",
            "class.slice/glass.service/memory.high": "max",
            "class.slice/glass.service/cpu.max": "250000 100000",
            "class.slice/other.service/memory.max": "1",
        },
    ),
    "v2 subtree with an escaped name": (
        "0::/a\\x2db/child\n",
        V2_MOUNT.replace(" / ", " /a\\134x2db "),
        {"child/memory.high": "5000", "cpu.max": "250000 100000"},
    ),
    "v1 unit": (
        V1_CGROUPS.format(path="/system.slice/glass.service"),
        V1_MOUNTS.format(root="/"),
        {
            "memory/memory.limit_in_bytes": V1_UNLIMITED_BYTES,
            "memory/system.slice/glass.service/memory.limit_in_bytes": "5000",
            "cpu,cpuacct/system.slice/cpu.cfs_quota_us": "250000",
            "cpu,cpuacct/system.slice/cpu.cfs_period_us": "100000",
            "cpu,cpuacct/system.slice/glass.service/cpu.cfs_quota_us": "-1",
            "cpu,cpuacct/system.slice/glass.service/cpu.cfs_period_us": "100000",
        },
    ),
    "v1 container": (
        V1_CGROUPS.format(path="/docker/abc"),
        V1_MOUNTS.format(root="/docker/abc"),
        {
            "memory/memory.limit_in_bytes": "5000",
            "cpu,cpuacct/cpu.cfs_quota_us": "250000",
            "cpu,cpuacct/cpu.cfs_period_us": "100000",
        },
    ),
}


@pytest.fixture(autouse=True)
def report_16_blas_threads(monkeypatch):
    monkeypatch.setattr("threadpoolctl.threadpool_info", lambda: [{"user_api": "blas", "num_threads": 16}])


@pytest.mark.parametrize("name", LIMITED_TREES)
def test_smallest_limit_of_cgroup_and_its_ancestors_applies(tmp_path, name):
    cgroups, mounts, limit_files = LIMITED_TREES[name]
    files = {f"sys/fs/cgroup/{path}": f"{content}\n" for path, content in limit_files.items()}
    for path, content in (files | {"proc/self/cgroup": cgroups, "proc/self/mountinfo": mounts}).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(content)
    assert (get_memory_limit(tmp_path), count_available_cores(tmp_path)) == (5000, 3)


def test_machine_limits_apply_without_cgroups(tmp_path):
    assert (get_memory_limit(tmp_path), count_available_cores(tmp_path)) == (psutil.virtual_memory().total, 16)
