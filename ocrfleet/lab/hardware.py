"""Simulated accelerators: each vendor's tool, device nodes and installed software, as files on a host's disk."""

import json
import os
import uuid
from pathlib import Path

import yaml

from ocrfleet.hardware.versions import is_older
from ocrfleet.lab.image import write_files
from ocrfleet.lab.npu_driver import install_driver
from ocrfleet.lab.wheels import standin_sources

ASCEND_DRIVER = "25.2.1"
CANN = "8.3.RC2"
ASCEND = "usr/local/Ascend"
COMPILER = "share/info/ascendnpu-ir/bin"
STANDINS = "usr/local/lib/lab/standins"
DRIVER_FILES = {
    f"{ASCEND}/driver/lib64/common/libc_sec.so": "",
    f"{ASCEND}/driver/lib64/driver/libascend_hal.so": "",
    f"{ASCEND}/driver/tools/hccn_tool": "",
    f"{ASCEND}/driver/version.info": (
        f"Version={ASCEND_DRIVER}\ncompatible_version_fw=[7.0.0,7.7.99]\npackage_version={ASCEND_DRIVER}\n"
    ),
    "usr/local/dcmi/libdcmi.so": "",
    "etc/ascend_install.info": f"UserName=HwHiAiUser\nUserGroup=HwHiAiUser\nDriver_Install_Path_Param=/{ASCEND}\n",
}

TOOL = """\
#!/usr/bin/python3 -IS
import sys
sys.path.append("/usr/local/lib/lab")
from standins.{module} import main
sys.exit(main(sys.argv[1:]))
"""
# /dev is a new tmpfs at every boot.
NODES_UNIT = """\
[Unit]
Description=Simulated accelerator device nodes
DefaultDependencies=no
Before=sysinit.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/bin/systemd-tmpfiles --create /etc/lab/nodes.conf
"""
TOOLKIT_ENV = f"""\
export ASCEND_TOOLKIT_HOME=/{ASCEND}/ascend-toolkit/latest
export ASCEND_HOME_PATH=$ASCEND_TOOLKIT_HOME
export ASCEND_OPP_PATH=$ASCEND_TOOLKIT_HOME/opp
export LD_LIBRARY_PATH=$ASCEND_TOOLKIT_HOME/lib64:$LD_LIBRARY_PATH
export PYTHONPATH=$ASCEND_TOOLKIT_HOME/python/site-packages:$PYTHONPATH
export PATH=$ASCEND_TOOLKIT_HOME/bin:$PATH
"""
# Like the real one, it needs bash, fails under `set -u`, and asks torch for the ABI unless it is told.
ATB_ENV = f"""\
for atb_argument in "$@"; do
    [[ $atb_argument == --cxx_abi=[01] ]] && atb_abi=${{atb_argument#*=}}
done
if [[ -z ${{atb_abi:-}} ]]; then
    atb_abi=$(python3 -c 'import torch; print(int(torch.compiled_with_cxx11_abi()))' || echo 0)
fi
if [[ -n $ATB_HOME_PATH ]]; then
    LD_LIBRARY_PATH=${{LD_LIBRARY_PATH//"$ATB_HOME_PATH/lib:"/}}
fi
export ATB_HOME_PATH=/{ASCEND}/nnal/atb/latest/atb/cxx_abi_$atb_abi
export LD_LIBRARY_PATH=$ATB_HOME_PATH/lib:$LD_LIBRARY_PATH
"""


def install_hardware(root: Path, host: str, devices: int, arch: str) -> None:
    if host.startswith("atlas-"):
        write_files(root, DRIVER_FILES)
        install_cann(root, CANN, arch)
        nodes = [*(f"davinci{index}" for index in range(devices)), "davinci_manager", "devmm_svm", "hisi_hdc"]
        _install(root, "npu-smi", _npus(devices), nodes, "0660 HwHiAiUser HwHiAiUser")
        install_driver(root, arch)
    elif host.startswith("cuda-"):
        nodes = [*(f"nvidia{index}" for index in range(devices)), "nvidiactl", "nvidia-uvm"]
        cards = _gpus(host, devices)
        _install(root, "nvidia-smi", {"vendor": "cuda", "driver": "580.65.06", "cards": cards}, nodes, "0666 root root")
        write_files(root, {"etc/cdi/nvidia.yaml": _cdi_spec(cards)})


def _install(root: Path, tool: str, inventory: dict[str, object], nodes: list[str], access: str) -> None:
    files = {
        **standin_sources(STANDINS),
        f"usr/local/bin/{tool}": TOOL.format(module=tool.replace("-", "_")),
        "etc/lab/devices.json": json.dumps({**inventory, "error": None}, indent=2) + "\n",
        # Each has /dev/null's numbers, so that it opens.
        "etc/lab/nodes.conf": "".join(f"c /dev/{node} {access} - 1:3\n" for node in nodes),
        "usr/lib/systemd/system/lab-devices.service": NODES_UNIT,
    }
    write_files(root, files)
    (root / "usr/lib/systemd/system/sysinit.target.wants/lab-devices.service").symlink_to("../lab-devices.service")


def _npus(count: int) -> dict[str, object]:
    cores = sorted(os.sched_getaffinity(0))
    card = {"name": "910B3", "health": "OK", "total_mib": 65536, "idle_mib": 3314, "processes": []}
    cards = [{"id": index, **card, "affinity": f"{cores[0]}-{cores[-1]}"} for index in range(count)]
    return {"vendor": "ascend", "driver": ASCEND_DRIVER, "cards": cards}


def _gpus(host: str, count: int) -> list[dict[str, object]]:
    card = {"name": "NVIDIA L40S", "health": "OK", "total_mib": 46068, "idle_mib": 609, "processes": []}
    return [
        {
            **card,
            "uuid": f"GPU-{uuid.uuid5(uuid.NAMESPACE_DNS, f'{index}.{host}')}",
            "compute_cap": "8.9",
            "mig": "[N/A]",
        }
        for index in range(count)
    ]


def _cdi_spec(cards: list[dict[str, object]]) -> str:
    """As `nvidia-ctk cdi generate` names them: each card by index and by UUID."""

    def nodes(*names: str) -> dict[str, object]:
        return {"deviceNodes": [{"path": f"/dev/{name}"} for name in names]}

    devices = [
        {"name": name, "containerEdits": nodes(f"nvidia{index}")}
        for index, card in enumerate(cards)
        for name in (str(index), card["uuid"])
    ]
    # The toolkit also mounts the driver's programs.
    programs = ["/usr/local/bin/nvidia-smi", f"/{STANDINS}", "/etc/lab"]
    mounts = [{"hostPath": path, "containerPath": path, "options": ["ro", "bind"]} for path in programs]
    shared = {**nodes("nvidiactl", "nvidia-uvm"), "mounts": mounts}
    return yaml.safe_dump(
        {"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": devices, "containerEdits": shared}
    )


def _cann_files(version: str, arch: str) -> dict[str, str]:
    toolkit, atb = f"ascend-toolkit/{version}", f"nnal/atb/{version}"
    libraries = [
        *(f"{toolkit}/lib64/{name}.so" for name in ("libascendcl", "libhccl", "libopapi")),
        f"{toolkit}/python/site-packages/acl.so",
        *(f"{atb}/atb/cxx_abi_{abi}/lib/libatb.so" for abi in (0, 1)),
    ]
    operators = {f"{toolkit}/opp_kernel/version.info": f"Version=8.3.0.2.220\nversion_dir={version}\n"}
    later = {
        f"{toolkit}/{arch}-linux/ascend_ops_install.info": f"package_name=Ascend-cann-910b-ops\nversion={version}\n",
        f"{toolkit}/{COMPILER}/set_env.sh": f"export PATH=/{ASCEND}/{toolkit}/{COMPILER}:$PATH\n",
    }
    return {
        **dict.fromkeys(libraries, ""),
        **(operators if is_older(version, "8.5") else later),
        "ascend-toolkit/set_env.sh": TOOLKIT_ENV,
        f"{toolkit}/{arch}-linux/ascend_toolkit_install.info": (
            f"package_name=Ascend-cann-toolkit\nversion={version}\ninnerversion=V100R001C23SPC002B210\n"
            f"arch={arch}\nos=linux\npath=/{ASCEND}/{toolkit}/{arch}-linux\n"
        ),
        f"{toolkit}/version.cfg": "".join(
            f"{part}_running_version=[8.3.0.2.220:{version}]\n" for part in ("runtime", "toolkit", "opp")
        ),
        f"{toolkit}/opp/version.info": "Version=8.3.0.2.220\n",
        "nnal/atb/set_env.sh": ATB_ENV,
        f"{atb}/version.info": f"    Ascend-cann-atb : {version}\n    Platform : {arch}\n",
    }


def install_cann(root: Path, version: str, arch: str) -> None:
    """Install the toolkit and NNAL, and make them the ones in use."""
    write_files(root / ASCEND, _cann_files(version, arch))
    for product in (f"ascend-toolkit/{version}", f"nnal/atb/{version}"):
        latest = (root / ASCEND / product).with_name("latest")
        latest.unlink(missing_ok=True)
        latest.symlink_to(version)


def write_cann_installers(folder: Path, version: str, arch: str) -> None:
    """Stand-ins for the vendor's three .run files, under their real names."""
    parts: dict[str, dict[str, str]] = {"toolkit": {}, "kernels-910b": {}, "nnal": {}}
    for name, text in _cann_files(version, arch).items():
        operators = "/opp_kernel/" in name or name.endswith("ops_install.info")
        parts["nnal" if name.startswith("nnal/") else "kernels-910b" if operators else "toolkit"][name] = text
    source = Path(__file__).with_name("cann_installer.py").read_text()
    for part, files in parts.items():
        program = f"#!/usr/bin/python3\n{source}\nmain({part!r}, {version!r}, {files!r})\n"
        write_files(folder, {f"Ascend-cann-{part}_{version}_linux-{arch}.run": program})
