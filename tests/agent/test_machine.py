"""No GPU is needed: NVML's functions are replaced by fakes of their documented behaviour."""

from types import SimpleNamespace

import psutil
import pynvml
import pytest

from cluster.agent import machine


def filesystem(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_the_tightest_limit_of_a_version_2_cgroup_and_its_ancestors_holds(tmp_path):
    files = {
        "proc/self/cgroup": "0::/slice/agent\n",
        "sys/fs/cgroup/slice/cpu.max": "50000 100000\n",
        "sys/fs/cgroup/slice/memory.max": "max\n",
        "sys/fs/cgroup/slice/agent/cpu.max": "max 100000\n",
        "sys/fs/cgroup/slice/agent/memory.max": f"{64 << 20}\n",
    }
    root = filesystem(tmp_path, files)
    assert (machine.cores(root), machine.mebibytes(root)) == (0.5, 64)


def test_version_1_limits_are_found_from_inside_a_container(tmp_path):
    files = {
        "proc/self/cgroup": "4:memory:/docker/abc\n1:cpu,cpuacct:/docker/abc\n",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "25000\n",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{32 << 20}\n",
    }
    root = filesystem(tmp_path, files)
    assert (machine.cores(root), machine.mebibytes(root)) == (0.25, 32)


def test_without_cgroups_the_whole_machine_is_offered(tmp_path):
    assert machine.mebibytes(tmp_path) == psutil.virtual_memory().total >> 20
    assert 1 <= machine.cores(tmp_path) <= psutil.cpu_count()


@pytest.fixture
def cards(monkeypatch):
    installed = []
    fakes = {
        "nvmlInit": lambda: None,
        "nvmlShutdown": lambda: None,
        "nvmlSystemGetCudaDriverVersion": lambda: 12040,
        "nvmlDeviceGetCount": lambda: len(installed),
        "nvmlDeviceGetHandleByIndex": lambda index: index,
        "nvmlDeviceGetName": lambda handle: installed[handle],
        "nvmlDeviceGetUUID": lambda handle: f"GPU-{handle}",
        "nvmlDeviceGetMemoryInfo": lambda handle: SimpleNamespace(total=80 << 30),
    }
    for name, fake in fakes.items():
        monkeypatch.setattr(pynvml, name, fake)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return installed


def test_gpus_are_counted_and_labelled(cards):
    cards += ["NVIDIA A100-SXM4-80GB"] * 2
    assert machine.gpus() == machine.Gpus(["0", "1"], ["cuda=12.4", "gpu_memory=81920", "model=A100"])


def test_only_the_devices_visible_to_the_agent_are_offered(cards, monkeypatch):
    cards += ["NVIDIA H200", "Tesla T4", "Tesla T4"]
    assert "model=mixed" in machine.gpus().labels
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,GPU-1")
    assert (machine.gpus().names, machine.gpus().labels[-1]) == (["2", "GPU-1"], "model=T4")


@pytest.mark.parametrize("code", [pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED])
def test_a_machine_without_a_working_driver_offers_no_gpu(monkeypatch, code):
    def fail():
        raise pynvml.NVMLError(code)

    monkeypatch.setattr(pynvml, "nvmlInit", fail)
    assert machine.gpus() == machine.Gpus()


@pytest.mark.parametrize(
    ("product", "model"),
    [
        ("NVIDIA H100 80GB HBM3", "H100"),
        ("Tesla V100-PCIE-16GB", "V100"),
        ("NVIDIA L40S", "L40S"),
        ("NVIDIA GeForce RTX 4090", "RTX-4090"),
        ("NVIDIA RTX A6000", "RTX-A6000"),
    ],
)
def test_a_products_name_gives_its_model(product, model):
    assert machine.model_of(product) == model
