"""Small checkouts, each set up in an empty environment by `install .` alone. Their own code is the judge."""

import shutil
import sys
import time

import pytest
import real
from projects import SETUPTOOLS, checkout, pyproject
from sandbox import read_report, run_doctor

FINE_TUNING = """
torch>=1.13.1
transformers>=4.31.0,<4.35.0
datasets>=2.14.3
accelerate>=0.21.0
peft>=0.7.0
trl>=0.7.4
gradio>=3.38.0,<4.0.0
scipy sentencepiece protobuf tiktoken jieba rouge-chinese nltk uvicorn pydantic fastapi sse-starlette matplotlib
""".replace(" ", "\n")
FINE_TUNING_CODE = """
import gradio, jieba, matplotlib.pyplot, uvicorn
from datasets import load_dataset
from fastapi import FastAPI
from peft import LoraConfig, get_peft_model
from rouge_chinese import Rouge
from sse_starlette import EventSourceResponse
from transformers import LlamaConfig, LlamaForCausalLM, Seq2SeqTrainer
from trl import DPOTrainer, PPOTrainer
from trl.core import PPODecorators
if __name__ == "__main__":
    import torch
    config = LlamaConfig(num_hidden_layers=1, hidden_size=32, intermediate_size=8, num_attention_heads=2, vocab_size=9)
    get_peft_model(LlamaForCausalLM(config), LoraConfig())(torch.ones(1, 2, dtype=int)).logits.detach().numpy()
"""
VISION = """
torch==2.0.1 torchvision==0.15.2 transformers==4.31.0 tokenizers>=0.12.1 sentencepiece==0.1.99 shortuuid
accelerate==0.21.0 peft==0.4.0 bitsandbytes==0.41.0 pydantic<2,>=1 markdown2[all] numpy scikit-learn==1.2.2
gradio==3.35.2 gradio_client==0.2.9 requests httpx==0.24.0 uvicorn fastapi einops==0.6.1 einops-exts==0.0.4 timm==0.6.13
"""
VISION_CODE = """
import gradio, timm, torch
from peft import PeftModel
from transformers import CLIPVisionModel, LlamaForCausalLM, Trainer
if __name__ == "__main__":
    torch.ones(1).numpy()
    with gradio.Blocks():
        gradio.Chatbot()
"""
CURRENT = ("torch", "transformers", "accelerate", "datasets", "peft", "einops")
CURRENT_CODE = "import datasets, einops, peft\nfrom transformers import AutoModelForCausalLM, Trainer\n"
KERNEL = """
#include <ATen/cuda/CUDAContext.h>
#include <torch/library.h>
__global__ void twice(float* values) { values[threadIdx.x] *= 2; }
void run(at::Tensor values) {
  twice<<<1, values.numel(), 0, at::cuda::getCurrentCUDAStream()>>>(values.data_ptr<float>());
}
TORCH_LIBRARY(model, library) { library.def("twice", run); }
"""
MODULE = """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C"};
PyMODINIT_FUNC PyInit__C() { return PyModule_Create(&definition); }
"""
EXTENSION = """
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
flags = {"cxx": ["-std=c++17"], "nvcc": ["-std=c++17"]}
setup(name="ops", version="1", packages=["ops"], cmdclass={"build_ext": BuildExtension},
      ext_modules=[CUDAExtension("ops._C", ["kernel.cu", "module.cpp"], extra_compile_args=flags)])
"""
POETRY = """
[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
[tool.poetry]
name = "model"
version = "1"
dependencies = {python = "^3.9", torch = "~2.2", diffusers = "^0.25", transformers = "^4.36"}
"""
CONDA = (
    "dependencies:\n- python=3.11\n- pytorch=2.2\n- torchvision\n- pytorch-cuda=12.1\n- pip:\n  - timm\n  - kornia\n"
)
CHECKOUTS = {
    "llama-factory": ("2023-12-15", {"requirements.txt": FINE_TUNING, "main.py": FINE_TUNING_CODE}),
    "llava": (
        "2023-10-15",
        {"pyproject.toml": pyproject(*VISION.split()), "model/__init__.py": "", "main.py": VISION_CODE},
    ),
    "current": (None, {"pyproject.toml": pyproject(*CURRENT), "model/__init__.py": "", "main.py": CURRENT_CODE}),
    "poetry": (
        "2024-03-01",
        {"pyproject.toml": POETRY, "model/__init__.py": "", "main.py": "from diffusers import StableDiffusionPipeline"},
    ),
    "conda": (None, {"environment.yml": CONDA, "main.py": "import kornia, timm, torch\ntorch.ones(1).numpy()"}),
    "extension": (
        None,
        {
            "requirements.txt": "numpy\n./libs/ops\n",
            "libs/ops/setup.py": EXTENSION,
            "libs/ops/pyproject.toml": SETUPTOOLS,
            "libs/ops/kernel.cu": KERNEL,
            "libs/ops/module.cpp": MODULE,
            "libs/ops/ops/__init__.py": "import torch\nfrom . import _C\n",
            "main.py": "import ops, torch\ntorch.ops.model.twice",
        },
    ),
}


@pytest.mark.parametrize("name", CHECKOUTS)
def test_one_command_makes_it_run(name, scratch, online):
    day, files = CHECKOUTS[name]
    folder = checkout(scratch / "repo", files, day)
    real.run(real.TOOLS / "uv", "venv", "--python", sys.executable, scratch / "env")
    python = scratch / "env/bin/python"
    path = ":".join(each for each in online["PATH"].split(":") if not shutil.which("nvcc", path=each))
    variables = {**real.VARIABLES, **online, "PATH": path, "CUDA_HOME": str(scratch / "no-toolkit")}
    started = time.monotonic()
    report = read_report(run_doctor(["install", ".", "--python", python, "--json"], variables, cwd=folder))
    versions = {each: real.versions(scratch / "env").get(each) for each in ("torch", "transformers", "numpy")}
    print(f"took {time.monotonic() - started:.0f} s", versions, report.stderr, report.get("error"), sep="\n")
    print(*report["findings"], sep="\n")
    assert report["exit_code"] == 0
    assert [each for each in report["imports"] if each["outcome"] not in ("passed", "needs-driver")] == []
    real.run(python, "main.py", cwd=folder, HF_HUB_OFFLINE="1")
    assert ("project.dated" in report.codes("note")) == bool(day)
