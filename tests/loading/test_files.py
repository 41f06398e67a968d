"""The files of a loadable core: its words, its C headers and its testbench."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from cli_runner import assert_refused, rbfhil, write_rows
from exported import HOSTILE, assert_passes, run, simulate
from networks import random_case

from rbfhil import Input, export_core
from rbfhil.model.numbers.quantise import quantise

OPTIONS = {"loadable": True, "rows": 2, "max_rounding": 1e9}
STRICT = "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"
NAMES = (*HOSTILE, 'a "b" ??/ \\', "??) %s \\x41 \x017")
each_language = pytest.mark.parametrize(
    "compiler", [("cc", "-std=c99"), ("c++", "-std=c++11", "-xc++")], ids=["C", "C++"]
)


def output_of(core, body, compiler=("cc", "-std=c99"), functions=""):
    """Compile and run a program in which `net` is the core's network."""
    folder = core.verilog.parent
    (folder / "main.c").write_text(
        f'#include <stdio.h>\n#include "{core.words_header.name}"\n{functions}\nint main(void) {{\n'
        f"const struct rbfhil_network *net = {core.module}_network();\n{body}\nreturn 0;\n}}\n"
    )
    compiled = run([*compiler, *STRICT, "main.c", "-o", "main"], folder)
    assert (compiled.returncode, compiled.stdout) == (0, "")
    return run(["./main"], folder).stdout.split("\n")[:-1]


@pytest.fixture(scope="module")
def case():
    return random_case(1, 3, 2, 3, 5)


@pytest.fixture(scope="module")
def core(case, tmp_path_factory):
    # This name makes the network's function a namesake of its struct.
    return export_core(case[0], tmp_path_factory.mktemp("core"), name="rbfhil", bits=13, **OPTIONS)


def test_the_checksum_is_the_one_that_the_data_sheet_describes(core):
    def crc_32_mpeg_2(bits):
        crc = 2**32 - 1
        for bit in bits:
            crc = (crc << 1) % 2**32 ^ 0x04C11DB7 * (crc >> 31 ^ int(bit))
        return crc

    assert crc_32_mpeg_2("".join(f"{byte:08b}" for byte in b"123456789")) == 0x0376E6E7
    document = json.loads(core.words.read_text())
    shape = "".join(f"{value:032b}" for value in document["shape"].values())
    checksum = crc_32_mpeg_2(shape + "".join(f"{word:013b}" for word in document["words"]))
    assert document["checksum"] == checksum
    assert f"`0x{checksum:08x}`" in core.data_sheet.read_text()


@each_language
def test_the_header_holds_the_words_and_scales_of_the_json_file(core, case, compiler):
    document, row = json.loads(core.words.read_text()), case[1][0].tolist()
    assert json.loads(core.scales.read_text()).items() <= document.items()
    values = [*enumerate(row), (0, 1e30), (0, -1e30)]
    body = 'for (uint32_t n = 0; n < net->word_count; n++) printf("%u\\n", net->words[n]);\n'
    body += 'printf("%u\\n", net->checksum);'
    body += "".join(f'printf("%d\\n", rbfhil_input_word(net, {n}, {v}));' for n, v in values)
    body += 'printf("%.17g\\n", rbfhil_output_value(net, 1, -1000));'
    *whole_numbers, output = output_of(core, body, compiler)
    scaled = zip(row, document["inputs"], strict=True)
    inputs = [round((value - column["offset"]) / column["step"]) for value, column in scaled]
    wanted = [*document["words"], document["checksum"], *inputs, 2**12 - 1, -(2**12)]
    assert list(map(int, whole_numbers)) == wanted
    column = document["outputs"][1]
    assert float(output) == pytest.approx(column["offset"] - 1000 * column["step"], rel=1e-14)


@each_language
def test_the_header_rounds_halves_as_the_model_does(core, case, compiler):
    model = quantise(case[0], 13, max_rounding=1e9)
    columns = json.loads(core.words.read_text())["inputs"]
    offsets, steps = np.array([(each["offset"], each["step"]) for each in columns]).T
    ends = np.array([(each.min, each.max) for each in case[0].inputs]).T
    rows = np.vstack([ends, offsets + steps * (np.arange(-40, 40)[:, None] + 0.5)])
    calls = (f"rbfhil_input_word(net, {n}, {v!r})" for r in rows.tolist() for n, v in enumerate(r))
    printed = output_of(core, "".join(f'printf("%d\\n", {call});' for call in calls), compiler)
    assert list(map(int, printed)) == model.encode_inputs(rows).ravel().tolist()


@each_language
@pytest.mark.parametrize("macro", ["{0}(a, b, c) system_{0}(a, b, c)", "{0} system_{0}"])
def test_the_header_compiles_where_the_systems_calls_are_macros(core, compiler, macro):
    macros = [f"-D{macro.format(name).replace(' sys', '=sys')}" for name in ("read", "write")]
    body = f'{SOUND} printf("%d\\n", rbfhil_load(&bus, net) == RBFHIL_OK);'
    assert output_of(core, body, (*compiler, *macros), MOCK) == ["1"]


@each_language
def test_names_stay_plain_text(tmp_path, compiler):
    network, _, _ = random_case(1, len(NAMES), len(NAMES), 2, 1, classifier=True)
    inputs = tuple(Input(name, 0.5, 0.5, 0, 1, category=name) for name in NAMES)
    core = export_core(replace(network, inputs=inputs, classes=NAMES), tmp_path, **OPTIONS)
    show = 'static void show(const char *s) { while (*s) printf("%02x", *s++ & 255); puts(""); }'
    places = "input_columns[%d].name", "input_columns[%d].category", "class_names[%d]"
    body = "".join(f"show(net->{place % n});" for place in places for n in range(len(NAMES)))
    printed = [bytes.fromhex(line).decode() for line in output_of(core, body, compiler, show)]
    assert printed == [name.partition("\0")[0] for name in NAMES] * len(places)


@each_language
def test_the_manuals_example_compiles(tmp_path, case, compiler):
    export_core(case[0], tmp_path / "retrained", name="retrained", **OPTIONS)
    manual = (Path(__file__).parents[2] / "docs/loading.md").read_text()
    (tmp_path / "update.c").write_text(re.search(r"```c\n(.*?)```", manual, re.S)[1])
    compiled = run([*compiler, *STRICT, "-c", "update.c"], tmp_path)
    assert (compiled.returncode, compiled.stdout) == (0, "")


MOCK = """
static uint32_t registers[64], writes;
static int broken;
static int get(void *c, uint32_t at, uint32_t *value) { *value = registers[at / 4]; return !!c; }
static int put(void *c, uint32_t at, uint32_t value) { (void)c, (void)at, (void)value; writes++;
    return broken; }
"""
SOUND = """
const uint32_t sound[] = {RBFHIL_MAGIC, net->version, net->bits, net->units, net->inputs,
    net->outputs, net->classes, net->word_count, 10, RBFHIL_STATUS_WHOLE};
struct rbfhil_bus bus = {get, put, NULL};
for (int n = 0; n < 10; n++) registers[n] = sound[n];
"""
RUNNING = """
registers[RBFHIL_REG_STATUS / 4] |= RBFHIL_STATUS_IDENTIFIED;
registers[RBFHIL_REG_IDENTITY / 4] = net->checksum;
for (int n = 0; n < 2; n++) registers[RBFHIL_REG_SCALES / 4 + (unsigned)n] = net->scales_hash[n];
"""


@pytest.mark.parametrize(
    ("flaw", "result", "writes"),
    [
        ("", "OK", True),
        ("bus.context = &bus;", "BUS_ERROR", False),
        ("broken = 1;", "BUS_ERROR", True),
        ("registers[0] = 0;", "NO_CORE", False),
        *((f"registers[{n}]++;", "WRONG_SHAPE", False) for n in range(1, 8)),
        ("registers[9] = RBFHIL_STATUS_BUSY;", "TIMEOUT", False),
        ("registers[9] |= RBFHIL_STATUS_ALARM;", "ALARM", True),
    ],
)
def test_the_loader_says_what_went_wrong(core, flaw, result, writes):
    body = f'{SOUND} {flaw} printf("%d\\n", rbfhil_load(&bus, net) == RBFHIL_{result});'
    printed = output_of(core, body + 'printf("%d\\n", writes > 0);', functions=MOCK)
    assert printed == ["1", f"{writes:d}"]


@each_language
def test_the_row_helpers_refuse_scales_that_are_not_the_running_networks(core, case, compiler):
    body = f"""{SOUND} const double row[] = {{{str(case[1][0].tolist())[1:-1]}}};
    int32_t words[3] = {{7, 7, 7}}, whole[3] = {{0, 0, 0}};
    double values[2] = {{7, 7}};
    int64_t fixed[2] = {{7, 7}};
    {RUNNING}
    for (int n = 0; n < 4; n++) {{
        registers[RBFHIL_REG_STATUS / 4] = RBFHIL_STATUS_IDENTIFIED | (n != 0);
        registers[RBFHIL_REG_IDENTITY / 4] = net->checksum ^ (n == 1);
        registers[RBFHIL_REG_SCALES / 4 + 1] = net->scales_hash[1] ^ (n == 2);
        printf("%d ", (int)rbfhil_decode_fixed(&bus, net, whole, 0, fixed));
        printf("%d ", (int)rbfhil_decode(&bus, net, whole, values));
        printf("%d ", (int)rbfhil_encode_fixed(&bus, net, whole, 0, words));
        printf("%d ", (int)rbfhil_encode(&bus, net, row, words));
        printf("%d %d %d\\n", words[2], values[1] == 7, fixed[1] == 7);
    }}"""
    word = quantise(case[0], 13, max_rounding=1e9).encode_inputs(case[1])[0, 2]
    not_whole, different = "5 5 5 5 7 1 1", "6 6 6 6 7 1 1"
    assert output_of(core, body, compiler, MOCK) == [
        not_whole,
        *[different] * 2,
        f"0 0 0 0 {word} 0 0",
    ]


def test_a_core_without_an_identity_gets_no_access_that_it_would_refuse(core):
    body = f"""{SOUND} registers[RBFHIL_REG_IDENTITY / 4] = net->checksum;
    rbfhil_load(&bus, net);
    printf("%u %d\\n", writes - net->word_count, (int)rbfhil_running(&bus, net));
    for (uint32_t n = 0; n < net->word_count; n++) registers[16 + n] = net->words[n];
    printf("%d\\n", (int)rbfhil_running(&bus, net));"""
    roomy = MOCK.replace("[64]", "[256]")
    assert output_of(core, body, functions=roomy) == ["1 6", "0"]


@pytest.mark.parametrize(
    ("offset", "scale", "fraction_bits"), [(2048, 900, 0), (1.7e9, 3e4, 0), (-3e-9, 1e-10, 56)]
)
def test_the_integer_gains_give_the_floating_point_words(tmp_path, offset, scale, fraction_bits):
    network = random_case(1, 1, 1, 2, 1)[0]
    network = replace(
        network,
        inputs=(Input("x", offset, scale, offset - 2 * scale, offset + 2 * scale),),
        outputs=(replace(network.outputs[0], offset=offset, scale=scale),),
    )
    core, model = export_core(network, tmp_path, **OPTIONS), quantise(network, max_rounding=1e9)
    raw = np.rint((offset + scale * np.linspace(-2, 2, 41)) * 2.0**fraction_bits).astype(int)
    words = np.linspace(-(2**23), 2**23 - 1, len(raw)).astype(int)
    body = (
        SOUND
        + RUNNING
        + "".join(
            f"{{ const int32_t raw = {value}, answer = {word}; int32_t word = 0; int64_t value = 0;"
            f"rbfhil_encode_fixed(&bus, net, &raw, {fraction_bits}, &word);"
            f"rbfhil_decode_fixed(&bus, net, &answer, {fraction_bits}, &value);"
            'printf("%d %lld\\n", word, (long long)value); }'
            for value, word in zip(raw, words, strict=True)
        )
    )
    encoded, decoded = np.loadtxt(output_of(core, body, functions=MOCK)).T
    unrounded = (raw / 2**fraction_bits - offset) / scale / model.input_step
    assert encoded == pytest.approx(unrounded, abs=0.5001)
    due = model.decode_outputs(words[:, None])[:, 0] * 2**fraction_bits
    assert decoded == pytest.approx(due, abs=0.5 + np.ptp(due) / 2**29)


@each_language
def test_an_offset_beyond_the_integers_leaves_no_gains_and_still_counts(tmp_path, compiler):
    network, hashes = random_case(1, 1, 1, 2, 1)[0], set()
    for offset in (1.7e12, 1.7e12 + 1):
        moved = replace(network, inputs=(Input("time", offset, 1, offset - 2, offset + 2),))
        core = export_core(moved, tmp_path, **OPTIONS)
        body = 'printf("%d\\n%u\\n", !net->input_gains, net->scales_hash[0]);'
        has_none, scales_hash = output_of(core, body, compiler)
        hashes.add(scales_hash)
        assert has_none == "1"
    assert len(hashes) == 2


@pytest.mark.slow
@pytest.mark.parametrize("protect", ["none", "detect", "correct"])
def test_the_testbench_passes_and_loads(tmp_path, protect):
    network, _, _ = random_case(5, 5, 3, 3, 1, classifier=True, most_copies=2)
    shape = {"bits": 9, "lanes": 2, "inputs_per_cycle": 2}
    assert "loaded: " in assert_passes(
        export_core(network, tmp_path, protect=protect, **shape, **OPTIONS)
    )


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [
        ("wdata(s_axil_wdata)", "wdata(s_axil_wdata & ~32'd4)"),
        ("awvalid(s_axil_awvalid)", "awvalid(1'b0)"),
        ("bready(s_axil_bready)", "bready(1'b0)"),
    ],
)
def test_the_testbench_fails_a_damaged_port(core, sound, damaged):
    path = core.verilog.with_name("damaged.v")
    path.write_text(core.verilog.read_text().replace(sound, damaged, 1))
    finished = simulate(replace(core, verilog=path))
    assert (finished.returncode, "FAIL" in finished.stdout) == (1, True)


def test_the_command_writes_three_more_files_and_refuses_fault_registers(tmp_path, case):
    case[0].save(tmp_path / "net.json")
    command = "export", tmp_path / "net.json", "-o", tmp_path / "core", "--json"
    refused = rbfhil(*command, "--loadable", "--fault-registers")
    assert_refused(refused, "--fault-registers", "--loadable")
    fixed, loadable = (json.loads(rbfhil(*command, *more).stdout) for more in ([], ["--loadable"]))
    assert loadable.keys() - fixed.keys() == {"port_header", "words_header", "words"}
    assert [key for key in fixed if fixed[key] != loadable[key]] == ["digest"]
    assert rbfhil(*command, "--loadable").exit_code == 0, "Its own files are not in its way."


def test_a_second_export_leaves_no_words_of_the_first_and_removes_nothing_else(tmp_path, case):
    other = export_core(case[0], tmp_path, name="other", **OPTIONS)
    first = export_core(case[0], tmp_path, **OPTIONS)
    first.port_header.write_text("The user's own.")

    export_core(replace(case[0], weights=-case[0].weights), tmp_path, rows=2, max_rounding=1e9)

    assert (first.words.exists(), first.words_header.exists()) == (False, False)
    assert (other.words.exists(), first.port_header.read_text()) == (True, "The user's own.")


@pytest.mark.slow
@pytest.mark.parametrize("timescale", ["", "`timescale 1ns/1ps"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_core_lints_beside_a_users_file_with_or_without_a_timescale(core, timescale, order):
    folder = core.verilog.parent
    top = f"{timescale}\nmodule top(input clock);\n  rbfhil core(.aclk(clock));\nendmodule\n"
    (folder / "top.v").write_text(top)
    files = [core.verilog.name, "top.v"][::order]
    linted = run(["verilator", "--lint-only", "-Wno-PINMISSING", *files], folder)
    assert linted.returncode == 0, linted.stdout


@pytest.mark.slow
def test_assess_takes_the_core_with_its_port(tmp_path):
    network, x, y = random_case(0, 1, 1, 2, 4, most_copies=1)
    network.save(tmp_path / "net.json")
    files = tmp_path / "net.json", write_rows(tmp_path / "rows.csv", network, x, y)
    options = "--bits", 9, "--max-rounding", 10, "--injections", 50, "--jobs", 1, "--json"
    fixed, loadable = (
        json.loads(rbfhil("assess", *files, *options, *more).stdout)
        for more in ([], ["--loadable"])
    )
    assert (fixed["loadable"], loadable["loadable"]) == (False, True)
    assert loadable["resources"]["flip_flops"] > fixed["resources"]["flip_flops"] + 2 * 32


@pytest.mark.slow
@pytest.mark.parametrize("protect", ["none", "detect", "correct"])
@pytest.mark.parametrize("seed", range(3))
def test_random_shapes_lint_cleanly_and_pass(tmp_path, protect, seed):
    numbers = np.random.default_rng(seed).integers((1, 1, 1, 1, 1, 8), (8, 5, 5, 5, 4, 15))
    inputs, outputs, groups, lanes, columns, bits = numbers.tolist()
    network, _, _ = random_case(seed, inputs if seed else 1, outputs, groups, 1, seed == 1)
    shape = {"lanes": lanes, "inputs_per_cycle": columns, "bits": bits}
    core = export_core(network, tmp_path, protect=protect, **shape, **OPTIONS)
    linted = run(["verilator", "--lint-only", "-Wall", core.verilog.name], tmp_path)
    assert linted.returncode == 0, linted.stdout
    assert core.verilog.read_text().count("lint_off") == 4
    assert_passes(core, "-g2012")
