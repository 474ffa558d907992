"""The probe against torch's and the driver's own view, and the trials of what is installed."""

import ctypes
import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

import torch
from doctor import doctor, errors

TORCHS_VIEW = """
import json, torch
if torch.cuda.is_available(): torch.cuda.init()
cards = [torch.cuda.get_device_properties(n) for n in range(torch.cuda.device_count() * torch.cuda.is_available())]
print(json.dumps([[card.name, f"{card.major}.{card.minor}"] for card in cards]))
"""


def output_of(*command, **variables):
    return subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True, check=True).stdout


def ask_nvidia_smi(fields):
    return output_of("nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits")


def save(name, contents):
    path = Path(os.environ["FA_DOCTOR_ANSWERS"], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(contents)


def setUpModule():
    save("nvidia-smi.csv", ask_nvidia_smi("uuid,name,driver_version,compute_cap"))
    for pattern in ("proc/driver/nvidia/version", "proc/driver/nvidia/gpus/*/information", "sys/module/nvidia/version"):
        for path in Path("/").glob(pattern):
            save(str(path.relative_to("/")).replace(":", "_"), path.read_text())


class Probe(unittest.TestCase):
    def test_the_cards_are_those_that_torch_sees(self):
        uuid = ask_nvidia_smi("uuid").split()[0]
        count = torch.cuda.device_count()
        for selection in ("0", "", "-1", str(count), f"0,{count}", "0,0", " 0", "0,", uuid, uuid[:12], "GPU-none"):
            with self.subTest(selection):
                variables = {"CUDA_VISIBLE_DEVICES": selection, "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
                gpus = doctor("check", **variables)["environment"]["gpus"]
                expected = json.loads(output_of(sys.executable, "-c", TORCHS_VIEW, **variables))
                self.assertEqual([[gpu["name"], gpu["compute_capability"]] for gpu in gpus], expected)

    def test_the_driver_and_torch_are_as_they_say(self):
        cuda = ctypes.c_int()
        self.assertEqual(ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(cuda)), 0)
        facts = doctor("check")["environment"]
        self.assertEqual(facts["driver"]["version"], ask_nvidia_smi("driver_version").split()[0])
        self.assertEqual(facts["driver"]["cuda"], f"{cuda.value // 1000}.{cuda.value % 1000 // 10}")
        self.assertEqual(facts["torch"]["cuda"], torch.version.cuda)
        self.assertEqual(facts["torch"]["architectures"], torch.cuda.get_arch_list())

    def test_what_is_installed_passes_its_trial(self):
        report = doctor("check", "--all", "--run")
        save("check.json", json.dumps(report, indent=1))
        runs = {name: each["run"] for name, each in report["environment"]["packages"].items() if "run" in each}
        kernels = {name: run["kernel"] for name, run in runs.items() if "kernel" in run}
        print(kernels, file=sys.stderr)
        self.assertEqual(errors(report), [])
        self.assertEqual(kernels["triton"], "passed")  # every CUDA torch for Linux brings it
        self.assertLessEqual(set(kernels.values()), {"passed", "skipped"})
