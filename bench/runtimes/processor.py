"""Which processor this is, and which of its instructions the libraries may use."""

import os
import platform
from pathlib import Path

CPUINFO = Path("/proc/cpuinfo")
INSTRUCTION_SETS = {
    "avx2": "AVX2",
    "avx_vnni": "AVX-VNNI",
    "avx512f": "AVX-512",
    "avx512_vnni": "VNNI",
    "avx512_bf16": "bf16",
    "amx_tile": "AMX",
    "asimd": "NEON",
    "sve": "SVE",
    "bf16": "bf16",
}
"""Those that change a network's speed, by Linux's names."""
ONEDNN_SWITCHES = ("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA")
SWITCHES = (*ONEDNN_SWITCHES, "ATEN_CPU_CAPABILITY", "MKL_ENABLE_INSTRUCTIONS")
ONEDNN_LIMITS = {
    "SSE41": (),
    "AVX": (),
    "AVX2": ("avx2",),
    "AVX2_VNNI": ("avx2", "avx_vnni"),
    "AVX2_VNNI_2": ("avx2", "avx_vnni"),
    "AVX512_CORE": ("avx2", "avx512f"),
    "AVX512_CORE_VNNI": ("avx2", "avx512f", "avx512_vnni"),
}
"""What each value of the switch leaves to PyTorch and OpenVINO. Higher values leave VNNI and bf16."""


def processor_name() -> str:
    """Such as `AMD EPYC (family 25, model 1, AVX2)`. Virtual machines give unlike processors one name."""
    facts = _facts()
    name = facts.get("model name") or platform.processor() or platform.machine()
    keys = {"cpu family": "family", "model": "model", "CPU implementer": "maker", "CPU part": "part"}
    details = [
        *(f"{word} {facts[key]}" for key, word in keys.items() if key in facts),
        " ".join(INSTRUCTION_SETS[flag] for flag in instruction_sets()),
        *(f"{switch}={os.environ[switch].upper()}" for switch in SWITCHES if os.environ.get(switch)),
    ]
    return f"{name} ({', '.join(filter(None, details))})" if any(details) else name


def instruction_sets() -> list[str]:
    facts = _facts()
    flags = (facts.get("flags") or facts.get("Features", "")).split()
    return [flag for flag in INSTRUCTION_SETS if flag in flags and allowed(flag)]


def allowed(flag: str) -> bool:
    limit = next(filter(None, map(os.environ.get, ONEDNN_SWITCHES)), "")
    return flag in ONEDNN_LIMITS.get(limit.upper(), INSTRUCTION_SETS)


def _facts() -> dict[str, str]:
    """Of the first core."""
    lines = CPUINFO.read_text().partition("\n\n")[0].splitlines() if CPUINFO.exists() else []
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
