"""Finds the programs that tests and benchmarks run: ours, and Arm's."""

import os
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def build_dir() -> Path:
    return Path(os.environ.get("TOSAKIT_BUILD", ROOT / "build")).resolve()


def our_program(name: str) -> Path:
    return build_dir() / "bin" / name


def use_built_package() -> None:
    """Makes `import tosakit` find the build's package, here and in the Pythons that this one starts."""
    folder = str(build_dir() / "python")
    sys.path.insert(0, folder)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))


@dataclass(frozen=True)
class ArmTools:
    """The native programs inside Arm's tosa-tools wheel, without their slow Python launchers."""

    version: str
    model: Path
    verify: Path
    flatc: Path
    schema: Path
    generate_library: Path

    def write_binary(self, graph: Path) -> None:
        """Turns NAME.json into NAME.tosa beside it."""
        subprocess.run(
            [self.flatc, "--binary", "-o", graph.parent, self.schema, graph], capture_output=True, check=True
        )


def find_arm_tools() -> ArmTools | None:
    try:
        wheel = metadata.distribution("tosa-tools")
    except metadata.PackageNotFoundError:
        return None
    files = {file.name: Path(str(file.locate())) for file in wheel.files or [] if ".." not in file.parts}
    return ArmTools(
        version=wheel.version,
        model=files["tosa_reference_model"],
        verify=files["tosa_verify"],
        flatc=files["flatc"],
        schema=files["tosa.fbs"],
        generate_library=files["libtosa_reference_generate_lib.so"],
    )


def require_arm_tools() -> ArmTools:
    tools = find_arm_tools()
    if tools is None:
        raise SystemExit("This needs Arm's tools: run scripts/setup peers")
    return tools
