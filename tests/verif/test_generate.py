import hashlib
import json
import resource


def digests(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name != "suite.json")
    return {str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def test_a_case_depends_only_on_its_name_and_the_seed(program, suite, tmp_path):
    options = ["--op", "conv2d,GRAPH", "--op", "sin", "--profile", "pro-fp", "-j", "1"]
    for seed in (0, 1):
        assert (
            program("tosakit", "generate", "-o", tmp_path / str(seed), "--seed", seed, *options).returncode
            == 0
        )
    same, other = digests(tmp_path / "0"), digests(tmp_path / "1")
    assert {name.split("/")[0] for name in same} == {"conv2d", "graph", "sin"}
    assert all(hashlib.sha256((suite / name).read_bytes()).hexdigest() == same[name] for name in same)
    data = [name for name in same if name.endswith("sin_fp32_rank3/input-0.npy")]
    assert data
    assert all(same[name] != other[name] for name in data)


def test_the_data_is_the_same_on_every_machine(suite):
    """GCC and Clang builds both gave this. It changes whenever the generator's cases do."""
    inputs = [digest for name, digest in digests(suite).items() if name.endswith(".npy")]
    assert hashlib.sha256("".join(inputs).encode()).hexdigest()[:16] == "30e6fd99445c6647"


def test_it_says_what_it_covers_and_what_it_does_not(program, tmp_path):
    result = program(
        "tosakit",
        "generate",
        "-o",
        tmp_path,
        "--op",
        "clamp",
        "--profile",
        "tosa-pro-int",
        "--extension",
        "none",
    )
    assert "1 of 5 type rows" in result.stdout
    assert (
        "CLAMP: (in_out_t=int16), (in_out_t=fp16), (in_out_t=bf16), (in_out_t=fp32), clamp_bound_nan"
        in result.stdout
    )
    descriptors = [json.loads(path.read_text()) for path in tmp_path.rglob("desc.json")]
    assert result.stdout.splitlines()[-1].startswith(f"{len(descriptors)} cases")
    assert json.loads((tmp_path / "suite.json").read_text())["cases"] == len(descriptors)
    named = {case["test_details"]["ERRORIF"] for case in descriptors if case["expected_failure"]}
    assert "clamp_bounds_order" in named


def test_it_overwrites_only_its_own_suites_and_only_when_asked(program, tmp_path):
    def generate(*options):
        return program("tosakit", "generate", "-o", tmp_path, *options)

    assert generate("--op", "abs").returncode == 0
    assert "--replace" in generate("--op", "clz").stderr
    assert generate("--op", "clz", "--replace").returncode == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clz", "suite.json"]
    (tmp_path / "notes.txt").write_text("mine")
    result = generate("--op", "abs", "--replace")
    assert (result.returncode, "notes.txt" in result.stderr) == (3, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["clz", "notes.txt", "suite.json"]


def test_a_failed_write_leaves_no_case(program, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    result = program("tosakit", "generate", "-o", tmp_path, "--op", "exp", preexec_fn=limit_files)
    assert (result.returncode, "cannot write" in result.stderr) == (3, True)
    assert list(tmp_path.iterdir()) == []


def test_options_that_select_nothing_are_refused(program, tmp_path):
    for options, message in [
        (["--op", "conv4d"], "conv4d"),
        (["--op", "exp", "--profile", "int"], "no case"),
    ]:
        result = program("tosakit", "generate", "-o", tmp_path, *options)
        assert (result.returncode, message in result.stderr) == (3, True)
