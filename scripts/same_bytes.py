"""Checks that a conformance suite's results are the same bytes however they are computed.

It compares the literal kernels with each tuned target that the machine has, on one thread and two, as built
by GCC, by Clang, and for AArch64 under qemu-user. Each case runs natively, in precise mode and for its
bounds. Needs `scripts/setup portability`, and a build of `tosakit`.
"""

import argparse
import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

from scripts import peers

EMULATOR = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
ARM_PACKAGES = ["libflatbuffers-dev", "libinih-dev", "libmbedtls-dev", "libminizip-dev", "zlib1g-dev"]
TESTS = ["core", "kernels", "reference_model"]
NETWORKS = peers.ROOT.parent / "shared" / "data" / "tosa" / "networks-1.0"


def run(*command: object, cwd: Path | None = None) -> None:
    subprocess.run(list(map(str, command)), check=True, cwd=cwd, stdout=sys.stderr)


def arm_libraries(folder: Path) -> Path:
    """Unpacks Debian's AArch64 libraries, without adding that architecture to the system."""
    libraries = folder / "usr" / "lib" / "aarch64-linux-gnu"
    if not libraries.exists():
        (folder / "lists" / "partial").mkdir(parents=True, exist_ok=True)
        settings = [
            "APT::Architecture=arm64",
            "APT::Architectures=arm64",
            f"Dir::State::Lists={folder}/lists",
        ]
        apt = ["apt-get", "-qq", *(f"-o{setting}" for setting in [*settings, f"Dir::Cache={folder}"])]
        run(*apt, "update")
        run(*apt, "download", *ARM_PACKAGES, cwd=folder)
        for package in folder.glob("*.deb"):
            run("dpkg-deb", "--extract", package, folder)
    return libraries


def build(kind: str, targets: list[str], jobs: int) -> Path:
    folder = peers.build_dir() if kind == "gcc" else peers.ROOT / f"build-{kind}"
    settings = {"TOSAKIT_BUILD_PYTHON": "OFF", "TOSAKIT_WERROR": "ON"}
    if kind == "clang":
        settings |= {"CMAKE_C_COMPILER": "clang-16", "CMAKE_CXX_COMPILER": "clang++-16"}
    if kind == "aarch64":
        settings |= {
            "CMAKE_SYSTEM_NAME": "Linux",
            "CMAKE_SYSTEM_PROCESSOR": "aarch64",
            "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
            "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
            "CMAKE_CROSSCOMPILING_EMULATOR": ";".join(EMULATOR),
            "CMAKE_LIBRARY_PATH": str(arm_libraries(folder / "packages")),
        }
    if kind != "gcc":
        run(
            "cmake",
            "-S",
            peers.ROOT,
            "-B",
            folder,
            "-G",
            "Ninja",
            *(f"-D{k}={v}" for k, v in settings.items()),
        )
    run("cmake", "--build", folder, *(["--parallel", jobs] if jobs else []), "--target", *targets)
    return folder


def output_of(command: list[str], given: str = "") -> list[str]:
    return subprocess.run(
        command, input=given, stdout=subprocess.PIPE, text=True, check=True
    ).stdout.splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kinds = ["gcc", "clang", "aarch64"]
    parser.add_argument("--builds", nargs="+", choices=kinds, default=kinds)
    parser.add_argument(
        "--tests", action="store_true", help=f"also run the tests of {', '.join(TESTS)} in each"
    )
    parser.add_argument("--seed", default="0")
    parser.add_argument("-j", "--jobs", type=int, default=0)
    arguments = parser.parse_args()
    targets = ["hash_cases", *(f"{name}_tests" for name in TESTS if arguments.tests)]
    folders = {kind: build(kind, targets, arguments.jobs) for kind in arguments.builds}

    expected: list[str] = []
    all_same = True
    with tempfile.TemporaryDirectory() as suite:
        run(peers.our_program("tosakit"), "generate", "-o", suite, "--seed", arguments.seed)
        # The suite's tensors are too small for a second thread, and the networks' are not.
        descriptors = sorted(Path(suite).rglob("desc.json")) + sorted(NETWORKS.glob("vww_*/desc.json"))
        print(f"{len(descriptors)} cases\n")
        print("| Build | Kernels | Threads | SHA-256 | Cases that differ |\n|---|---|--:|---|--:|")
        for kind, folder in folders.items():
            program = [*(EMULATOR if kind == "aarch64" else []), str(folder / "benchmarks" / "hash_cases")]
            for kernels in output_of([*program, "--list-kernels"]):
                for threads in ["1"] if kernels == "literal" else ["1", "2"]:
                    command = [*program, "--kernels", kernels, "--threads", threads]
                    found = output_of(command, "".join(f"{path}\n" for path in descriptors))
                    expected = expected or found
                    differing = [line for line, first in zip(found, expected, strict=True) if line != first]
                    results = "".join(line.partition("\t")[2] for line in found).replace(suite, "")
                    digest = hashlib.sha256(results.encode()).hexdigest()[:16]
                    print(f"| {kind} | {kernels} | {threads} | {digest} | {len(differing)} |", flush=True)
                    sys.stderr.writelines(f"{line}\n" for line in differing[:10])
                    all_same &= not differing
    for folder in folders.values() if arguments.tests else []:
        run("ctest", "--test-dir", folder, "--output-on-failure", "-R", f"^({'|'.join(TESTS)})$")
    sys.exit(0 if all_same else 1)


if __name__ == "__main__":
    main()
