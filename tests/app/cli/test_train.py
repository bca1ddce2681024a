import json
import resource
import signal
import subprocess

import pytest
from typer.testing import CliRunner

from streamglass.app.cli.commands import cli
from streamglass.model import Refusal, load
from streamglass.model.training.samples import generate_sample_text
from tests.support.servers import STREAMGLASS_COMMAND


@pytest.fixture
def text_path(tmp_path):
    path = tmp_path / "故事.txt"
    path.write_bytes(generate_sample_text("zh").text[:1000].encode("gb18030"))
    return path


def invoke_train(*arguments):
    return CliRunner().invoke(cli, ["train", *map(str, arguments)])


def test_train_saves_model_and_prints_command_that_serves_it(text_path, tmp_path):
    output_directory = tmp_path / "new" / "my tales"
    result = invoke_train(text_path, "--out", output_directory, "--positions", "alibi", "--size", "small", "--steps", 2)
    assert result.exit_code == 0
    assert f"streamglass serve --models {tmp_path / 'new'} --default-model 'my tales'" in result.output
    model = load(output_directory)
    assert model.config.positions == "alibi"
    assert [token["text"] for token in model.run("从前").tokens["decoder"]] == ["从", "前"]


@pytest.mark.parametrize(
    ("input_name", "output_name", "options", "code"),
    [
        ("故事.txt", ".", [], "folder_taken"),
        ("故事.txt", "故事.txt", [], "folder_taken"),
        ("故事.txt", "故事.txt/model", [], "cannot_write"),
        ("missing.txt", "model", [], "cannot_read"),
        (".", "model", [], "cannot_read"),
        ("故事.txt", "model", ["--seconds", "0"], "bad_option"),
        ("故事.txt", "model", ["--encoding", "klingon"], "unknown_encoding"),
        ("故事.txt", "model", ["--encoding", "utf-8"], "invalid_byte"),
    ],
)
def test_train_rejects_invalid_argument_before_training_or_writing(
    text_path, tmp_path, input_name, output_name, options, code
):
    content = text_path.read_bytes()
    result = invoke_train(tmp_path / input_name, "--out", tmp_path / output_name, "--json", *options)
    assert isinstance(result.exception, Refusal)
    assert json.loads(result.output)["error"]["code"] == code
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_train_saves_best_model_on_signal(tmp_path, signal_number):
    (tmp_path / "tales.txt").write_text(generate_sample_text("en").text, "utf-8")
    command = [STREAMGLASS_COMMAND, "train", "tales.txt", "--out", "model", "--json", "--size", "small"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        lines = map(json.loads, process.stdout)
        next(line for line in lines if line.get("step"))
        process.send_signal(signal_number)
        *_, last_line = lines
    result = last_line["result"]
    assert process.returncode == 0
    assert (result["model"], result["ending"]) == ("model", "stopped")
    assert result["validation_loss"] < result["even_guess"]
    assert load(tmp_path / "model").parameters == result["parameters"]


def test_train_prints_characters_that_it_read_in_requested_encoding(tmp_path):
    (tmp_path / "tales.txt").write_bytes("žluť ".encode("cp1250") * 80)
    options = ["--encoding", "windows-1250", "--size", "small", "--steps", 1]
    output = invoke_train(tmp_path / "tales.txt", "--out", tmp_path / "model", *options).output
    assert "Non-ASCII characters: 'ťž'" in output
    assert "400 characters in cp1250" in output
    error = invoke_train(tmp_path / "tales.txt", "--out", tmp_path / "other", "--encoding", "utf-8").exception
    assert "0x9E on line 1" in str(error) and "--encoding" in str(error)


def test_train_finds_lack_of_disk_space_before_training(text_path, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    command = [STREAMGLASS_COMMAND, "train", text_path, "--out", tmp_path / "model", "--json", "--steps", "1"]
    [line] = subprocess.run(command, capture_output=True, preexec_fn=limit_file_size).stdout.splitlines()
    assert json.loads(line)["error"]["code"] == "cannot_write"
    assert list(tmp_path.iterdir()) == [text_path]
