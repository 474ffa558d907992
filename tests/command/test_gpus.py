"""The trial on a GPU, and drivers that list a GPU which CUDA cannot use. torch and the driver are stand-ins."""

import pytest
from binaries import flash_name, flash_wheel, library
from sandbox import write_files

# Tensors that accept any operation. CARDS holds the capabilities, and BAD_CARDS the numbers on which plain torch fails.
CUDA = """
import warnings
class Tensor:
    shape = (2, 128, 4, 64)
    def itself(self, *_, **__): return self
    __getattr__ = __call__ = __add__ = __sub__ = __mul__ = __matmul__ = __truediv__ = itself
    def __float__(self): return 0.0
    def to(self, device, *_, **__):
        if str(device).removeprefix("cuda:") in os.environ.get("BAD_CARDS", "").split():
            raise RuntimeError(os.environ.get("WHY_BAD", "CUDA error: no kernel image is available"))
        moved = Tensor()
        moved.device = device
        return moved
def __getattr__(name):
    if name.startswith("__"): raise AttributeError(name)
    return Tensor()
cards = [tuple(map(int, card.split("."))) for card in os.environ.get("CARDS", "").split()]
def is_available():
    if not cards: warnings.warn("CUDA initialization: Error 802: system not yet initialized")
    return bool(cards)
cuda = types.SimpleNamespace(is_available=is_available, device_count=lambda: len(cards),
                             get_device_capability=cards.__getitem__)
"""
KERNEL = """
def flash_attn_func(query, key, value, causal):
    with open(__import__("sys").prefix + "/../launches", "a") as log: log.write(query.device + " ")
    if torch.cards[int(query.device[5:])] < (8, 0): raise RuntimeError("FlashAttention only supports Ampere")
    return query
"""


@pytest.fixture
def gpu_box(box):
    box.add_torch(code="sm_60 sm_75 sm_80 sm_90")
    with open(box.site / "torch/__init__.py", "a") as init:
        init.write(CUDA)
    box.save("launches", "")
    return box


def show_cards(box, *cards):
    box.set_gpus(*cards)
    box.variables["CARDS"] = " ".join(card.split(":")[1] for card in cards)


def install(box, *arguments, code=KERNEL, **options):
    report = box.json("install", box.save(flash_name(), flash_wheel(code=code)), *arguments, **options)
    return report, (box.folder / "launches").read_text().split()


@pytest.mark.parametrize(
    ("cards", "meant", "launches"),
    [
        (["Tesla T4:7.5"], "A100", []),
        (["Quadro P400:6.1", "A100:8.0", "A100:8.0"], "A100", ["cuda:1"]),
        (["A100:8.0", "H100:9.0"], "H100", ["cuda:1"]),
        (["A100:8.0", "H100:9.0"], "A100,H100", ["cuda:0", "cuda:1"]),
    ],
)
def test_the_kernel_runs_only_on_the_cards_that_the_install_is_for(gpu_box, cards, meant, launches):
    show_cards(gpu_box, *cards)
    report, launched = install(gpu_box, "--gpu", meant, exit=0)
    assert (launched, report.codes("warning")) == (launches, [])
    assert report["environment"]["packages"]["flash-attn"]["run"]["kernel"] == ("passed" if launches else "no-gpu")


UNKNOWN_FAILURES = ["raise FileNotFoundError('/sbin/ldconfig')", "__import__('os').abort()"]


@pytest.mark.parametrize("failure", ["raise RuntimeError('an illegal memory access')", *UNKNOWN_FAILURES])
def test_a_kernel_that_fails_by_the_wheels_fault_undoes_the_install(gpu_box, failure):
    show_cards(gpu_box, "A100:8.0")
    if failure in UNKNOWN_FAILURES:
        install(gpu_box, exit=0)
    before = gpu_box.snapshot()
    report, _ = install(gpu_box, code=f"def flash_attn_func(*_, **__): {failure}", exit=1)
    assert (report.codes(), gpu_box.snapshot()) == (["kernel.failed"], before)


@pytest.mark.parametrize("failure", UNKNOWN_FAILURES)
def test_any_other_failure_leaves_the_kernel_unproven(gpu_box, failure):
    show_cards(gpu_box, "A100:8.0")
    for report in (
        install(gpu_box, code=f"def flash_attn_func(*_, **__): {failure}", exit=0)[0],
        install(gpu_box, code=f"def flash_attn_func(*_, **__): {failure}  # another build", exit=0)[0],
        gpu_box.json("check", "--run", exit=0),
    ):
        assert "unproven" in report.says("kernel.failed")
        assert ("ldconfig" if "ldconfig" in failure else "signal 6") in report.says("kernel.failed")


@pytest.mark.parametrize(("refusals", "kernel"), [(1, "passed"), (5, "passed"), (8, "skipped")])
def test_a_trimmed_build_is_tried_in_other_ways(gpu_box, refusals, kernel):
    show_cards(gpu_box, "H100:9.0")
    refusal = "raise RuntimeError('This flash attention build does not support FP16.')"
    code = f"calls = iter(range({refusals}))\ndef flash_attn_func(query, *_, **__):\n    for _ in calls: {refusal}"
    report, _ = install(gpu_box, code=code + "\n    return query", exit=0)
    assert (report["environment"]["packages"]["flash-attn"]["run"]["kernel"], report.codes()) == (kernel, [])


@pytest.mark.parametrize(("cards", "exit"), [((), 0), (("A100:8.0",), 1)])
def test_an_import_that_asks_for_the_card_is_no_fault_without_one(gpu_box, cards, exit):
    show_cards(gpu_box, *cards)
    code = "raise RuntimeError('0 active drivers ([]). There should only be one.')"
    assert install(gpu_box, "--gpu", "A100", code=code, exit=exit)[0]["changed"] == (exit == 0)


def test_cards_are_counted_once_cuda_has_started(gpu_box):
    show_cards(gpu_box, "A100:8.0")
    with open(gpu_box.site / "torch/__init__.py", "a") as init:
        init.write("cuda.device_count = lambda: 8\ncuda.init = lambda: setattr(cuda, 'device_count', lambda: 1)\n")
    report, launched = install(gpu_box, exit=0)
    assert (launched, "driver.unusable" in report.codes("warning")) == (["cuda:0"], False)


@pytest.mark.parametrize(
    ("variables", "reason"),
    [({"CARDS": ""}, "Error 802"), ({"BAD_CARDS": "0"}, "cuda:0: CUDA error: no kernel image")],
)
def test_where_plain_torch_fails_the_wheel_is_not_blamed(gpu_box, variables, reason):
    show_cards(gpu_box, "A100:8.0")
    report, launched = install(gpu_box, exit=0, **variables)
    assert (report["changed"], launched, report.codes("warning")) == (True, [], ["driver.unusable"])
    checked = gpu_box.json("check", "--run", exit=1, **variables)
    assert checked.codes() == ["driver.unusable"]
    assert reason in checked.says("driver.unusable")


def test_torch_is_tried_on_the_gpu_with_no_extension_installed(gpu_box):
    assert gpu_box.json("check", "--run", exit=1).codes() == ["driver.unusable"]
    show_cards(gpu_box, "A100:8.0")
    assert gpu_box.json("check", "--run", exit=0).codes("warning") == []


def test_a_full_card_gives_way_to_its_twin(gpu_box):
    show_cards(gpu_box, "A100:8.0", "A100:8.0")
    report, launched = install(gpu_box, exit=0, BAD_CARDS="0", WHY_BAD="CUDA out of memory")
    assert (launched, report.codes("warning")) == (["cuda:1"], [])
    checked = gpu_box.json("check", "--run", exit=0, BAD_CARDS="0 1", WHY_BAD="CUDA out of memory")
    assert checked.codes("warning") == ["gpu.busy"]


def test_the_first_flash_attn_is_called_as_it_expects(gpu_box):
    show_cards(gpu_box, "A100:8.0")
    interface = """
import torch, flash_attn_2_cuda
def flash_attn_unpadded_func(q, k, v, starts_q, starts_k, longest_q, longest_k, dropout_p, softmax_scale=None,
                             causal=False):
    assert causal and dropout_p == 0
    return q
"""
    gpu_box.add_flash("1.0.9")
    write_files(gpu_box.site, {"flash_attn/__init__.py": "", "flash_attn/flash_attn_interface.py": interface})
    assert gpu_box.json("check", "--run", exit=0)["environment"]["packages"]["flash-attn"]["run"]["kernel"] == "passed"


def test_a_replaced_stdout_does_not_hide_the_trial(gpu_box):
    show_cards(gpu_box, "A100:8.0")
    _, launched = install(gpu_box, code=f"import io, sys; sys.stdout = sys.stderr = io.StringIO()\n{KERNEL}", exit=0)
    assert launched == ["cuda:0"]


@pytest.mark.parametrize(
    ("gpus", "variables", "severity", "said"),
    [
        (["A100:8.0"], {"STAND_IN_CUDA_FAULT": "12"}, "error", "NVIDIA_DRIVER_CAPABILITIES"),
        (["A100:8.0", "!15"], {}, "error", "GPU 1: the card has fallen off the bus"),
        (["A100:8.0", "!15"], {"CUDA_VISIBLE_DEVICES": "0"}, "warning", "fallen off the bus"),
        (["!4", "!4"], {}, "error", "GPU 1: this user has no permission"),
        (["!4", "A100:8.0"], {}, "note", "GPU 0: this user has no permission"),
        (["A100:8.0"], {"STAND_IN_FAULT": "4"}, "error", "no permission"),
        (["A100:8.0"], {"STAND_IN_FAULT": "15"}, "error", "fallen off the bus"),
        (["A100:8.0"], {"STAND_IN_FAULT": "12"}, "warning", "libraries was not found"),
    ],
)
def test_what_nvml_cannot_reach_is_named(box, gpus, variables, severity, said):
    box.set_gpus(*gpus)
    report = box.json("check", exit=int(severity == "error"), **variables)
    assert report.codes("error", "warning", "note").count("gpu.none") == 0
    assert report.finding("driver.unusable")["severity"] == severity
    assert said in report.says("driver.unusable")
    box.json("check", "--gpu", "A100", exit=0, **variables)


@pytest.mark.parametrize(
    ("card", "driver", "compat", "errors"),
    [
        ("A100", "535.104.05", "550.54.15", ["driver.too-old"]),
        ("A100", "535.104.05", "580.65.06", []),
        ("A100", "580.95.05", "550.54.15", ["driver.mismatch"]),
        ("NVIDIA GeForce RTX 3090", "535.104.05", "580.65.06", ["driver.mismatch"]),
    ],
)
def test_cuda_compat_runs_only_the_cuda_of_its_own_version(box, card, driver, compat, errors):
    box.add_torch("2.9.1+cu130", "13.0", cxx11=True)
    box.set_gpus(f"{card}:8.0", driver=f"{driver}:12020")
    folder = write_files(box.folder / "cuda/compat", {f"libcuda.so.{compat}": library(soname="libcuda.so.1")})
    (folder / "libcuda.so.1").symlink_to(f"libcuda.so.{compat}")
    report = box.json("check", LD_LIBRARY_PATH=f"{box.variables['LD_LIBRARY_PATH']}:{folder}")
    assert (report.codes(), report["environment"]["driver"]["forward_version"]) == (errors, compat)


def test_the_number_of_jetsons_libcuda_is_no_drivers_version(box):
    box.add_torch()
    box.set_gpus("Orin:8.7", driver="540.4.0:12060")
    folder = write_files(box.folder / "cuda/compat", {"libcuda.so.1.1": library(soname="libcuda.so.1")})
    (folder / "libcuda.so.1").symlink_to("libcuda.so.1.1")
    report = box.json("check", LD_LIBRARY_PATH=f"{box.variables['LD_LIBRARY_PATH']}:{folder}")
    assert (report.codes(), report["environment"]["driver"].get("forward_version")) == ([], None)


def test_a_slow_python_is_not_called_broken(box):
    write_files(box.site, {"slow.pth": "import time; time.sleep(2)"})
    report = box.json("check", exit=1, FA_DOCTOR_PROBE_TIMEOUT="0.5")
    (fix,) = (each["fix"]["commands"][0] for each in report["findings"] if "in time" in each["summary"])
    name, seconds = fix.removeprefix("export ").split("=")
    box.json("check", exit=0, **{name: seconds})
