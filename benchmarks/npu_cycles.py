"""The cycle model beside Vela's own estimate, on Vela's streams, in every setting."""

import json
import statistics
import subprocess
from pathlib import Path

from scripts import peers
from scripts.compare_with_vela import NETWORKS
from scripts.vela_peer import Setting, all_settings, compile_model, quantized_models

# The overlap of operations was chosen on these. The other networks only measure it.
CALIBRATION = {
    *("ad01_int8", "kws_int8", "micro_speech_int8", "mixed_ops_int8", "mobilenet_v1_025_uint8"),
    *("reshape_at_edges_int8", "resnet8_int8", "split_concat_uint8", "vad_streaming", "vww_int8"),
}


def ratio_to_vela(case: Path, setting: Setting) -> float:
    compiled = compile_model(case / "model.tflite", setting)
    command = [peers.our_program("tosakit"), "inspect", compiled.file, "--json", *setting.system_flags()]
    # A hazard changes the exit code, but not the estimate.
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    return float(json.loads(result.stdout)["cycles"]) / float(compiled.summary["cycles_total"])


def main() -> None:
    errors: dict[str, list[float]] = {"calibration": [], "held out": []}
    print("| Network | Set | Lowest ratio | Median | Highest |\n|---|---|--:|--:|--:|")
    for case in quantized_models(NETWORKS):
        ratios = [ratio_to_vela(case, setting) for setting in all_settings()]
        group = "calibration" if case.name in CALIBRATION else "held out"
        errors[group] += [abs(ratio - 1) for ratio in ratios]
        spread = f"{min(ratios):.2f} | {statistics.median(ratios):.2f} | {max(ratios):.2f}"
        print(f"| {case.name} | {group} | {spread} |")
    for group, found in errors.items():
        beyond = sum(error > 0.25 for error in found)
        summary = f"median error {statistics.median(found):.1%}, worst {max(found):.1%}"
        print(f"{group}: {summary}, {beyond} of {len(found)} beyond 25%")


if __name__ == "__main__":
    main()
