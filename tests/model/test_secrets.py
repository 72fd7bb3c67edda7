"""Secrets are masked before they are stored, and on output where a file holds them already."""

import json
import random
import re
import shlex
import string

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tracekit
from tests.recordings import event, kernel, make
from tests.support import call, rows
from tracekit.model import secrets
from tracekit.model.masking import mask_rows
from tracekit.model.secrets import mask_command, mask_json, mask_text
from tracekit.recorder.journal import Journal

# Each @@ stands for a secret.
SECRET = "s3cretValue9"
COMMANDS = """
env HF_TOKEN=@@ ./app --token=@@ --db postgres://user:@@@host/x
app --token @@ --api-key @@ --password @@ -password @@ --hf_token @@ --authToken @@ --key @@ --steps 5
env PGPASSWORD=@@ AWS_SECRET_ACCESS_KEY=@@ WANDB_API_KEY=@@ MYSQL_PWD=@@ DB_PASS=@@ SECRET_KEY_BASE=@@ OPENAI_KEY=@@ app
docker run -e HF_TOKEN=@@ --env=API_KEY=@@ image
python train.py model.hub_token=@@ +wandb.api_key=@@ -Ddb.password=@@ lr=0.1
srun --export=ALL,HF_TOKEN=@@ app
curl -H 'Authorization: Bearer @@' -H 'X-Api-Key: @@' -H 'Cookie: @@' -u me:@@ https://host/
app '--header=Authorization: Basic @@' --user me:@@
app 'https://host/a?x=1&access_token=@@&y=2' 'https://host/b?sv=1&sig=@@' 'https://host/?key=@@&X-Amz-Signature=@@'
app redis://:@@@host:6379/0 'Server=db;User Id=me;Password=@@;Port=1'
app --config '{"api_key": "@@", "steps": 5}'
mysql -u me -p@@ db
sshpass -p @@ ssh host
wandb login @@
"""
PLAIN = """
app --max-tokens 100 --tokenizer gpt2 --key-size 8 --max_new_tokens=64 --num-tokens 4096000 --token-budget 200000
app --eos-token '</s>' --pad_token=PAD --sort-key name --cache-key abc --monkey banana --keyframes 10 --author me
app --token-file /run/token --password-file pw.txt --use-auth-token --verbose --no-auth data.txt --pass 2 --passes 3
env TOKENIZERS_PARALLELISM=false MAX_TOKENS=100 PWD=/home/me KEY_SIZE=8 HF_TOKEN_PATH=/a/b USE_AUTH=true app
app http://host:8080/a@b ssh://git@host/repo me@host:/path 'https://host/?page=2&sort=key' --code main.cl
mpirun -np 4 app -p 8080 -u --user 1000:1000 --commit 0123456789abcdef0123456789abcdef01234567 task-sk-learn
pip install tiktoken==0.9.0 SecretStorage==3.3.1 google-auth==2.40.3
sh -c 'app --token $HF_TOKEN; TOKEN="$OTHER" app --max-tokens 100'
"""


@pytest.mark.parametrize("line", COMMANDS.strip().splitlines())
def test_secrets_in_a_command_a_script_and_a_message(line):
    given, wanted = (re.sub("@@", value, line) for value in (SECRET, "***"))
    assert mask_command(shlex.split(given)) == mask_command(shlex.split(wanted)) == shlex.split(wanted)
    assert mask_command(["sh", "-c", given]) == ["sh", "-c", wanted]
    assert mask_text(f"cannot run {given} here") == f"cannot run {wanted} here"


@pytest.mark.parametrize("line", COMMANDS.strip().splitlines())
def test_the_quick_search_finds_each_secret(line):
    """Tables are searched with it first."""
    for word in re.findall(r"(?:-\S+ )?\S*@@", line):
        piece = word.replace("@@", SECRET)
        assert re.search(secrets.HINT, piece, re.IGNORECASE) or mask_text(piece) == piece


def test_the_quick_search_tells_no_digit_from_another():
    assert not re.search(r"\d", re.sub(r"0-9|\{\d+,?\}", "", secrets.HINT))


@pytest.mark.parametrize("seed", range(2))
def test_a_column_is_masked_as_each_of_its_texts_would_be(seed):
    """Many differ only in digits, which decide whether they are secret. They outnumber the slots of alike.c."""
    rng = random.Random(seed)
    forms = ["ya#9." + "a" * 20, "wandb_v#_" + "a" * 30, "token=##", "token=######", "pw=#a", "#", "", "LLLL #"]

    def text():
        picks = {"#": "1239", "L": string.ascii_letters}
        form = rng.choices(forms, [1] * 7 + [30])[0]
        return " " * rng.randrange(3) * 9 + "".join(rng.choice(picks.get(each, each)) for each in form)

    texts = pa.array([text() for _ in range(12_000)])
    # These NULLs keep their bytes, and the chunks are slices.
    valid = pa.array([rng.random() < 0.7 for _ in texts]).buffers()[1]
    texts = pa.Array.from_buffers(pa.string(), len(texts), [valid, *texts.buffers()[1:]])
    column = pa.chunked_array([texts[:0], texts[:500], texts[500:]])
    wanted = [text and mask_text(text) for text in column.to_pylist()]
    assert mask_rows("tracks", pa.table({"name": column}))["name"].to_pylist() == wanted != column.to_pylist()


@pytest.mark.parametrize("line", PLAIN.strip().splitlines())
def test_other_words_stay(line):
    assert mask_command(shlex.split(line)) == shlex.split(line)
    assert mask_text(line) == line


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("""PASSWORD='two words' app --token "a b"; ls""", """PASSWORD='***' app --token "***"; ls"""),
        ("TOKEN=abc;ls", "TOKEN=***;ls"),
        ("--password 123456", "--password ***"),
        ("db://me:p@ss/w0rd@host/x", "db://me:***@host/x"),
        ("https://" + "a1" * 16 + "@host/repo", "https://***@host/repo"),
        *((f"run {shape} now", "run *** now") for shape in ("hf_" + "a1" * 17, "ghp_" + "B" * 36, "AKIA" + "A1" * 8)),
        ("eyJ" + "a1" * 8 + ".eyJ" + "b" * 9 + ".c-d", "***"),
        *((text, text) for text in ("unexpected token: comma", "wrong password: try again", "cub::Key::sort(key=1)")),
    ],
)
def test_text(given, wanted):
    assert mask_text(given) == wanted


def test_a_word_of_a_command_is_masked_to_its_end():
    assert mask_command(["PASSWORD=a b;c", "--secret", "d e"]) == ["PASSWORD=***", "--secret", "***"]


def test_json_stays_json():
    plain = '{"key": "layer1", "token": "the", "num_tokens": 5, "token_id": 123456, "cache_key": "a1b2c3d4e5f6"}'
    assert mask_json(plain) == plain
    given = {"argv": ["app", "--token", "x"], "a": [{"HF_TOKEN": "y", "cmd": 'app --password "z"'}]}
    wanted = {"argv": ["app", "--token", "***"], "a": [{"HF_TOKEN": "***", "cmd": 'app --password "***"'}]}
    assert json.loads(mask_json(json.dumps(given))) == wanted


def everything_in(folder):
    """The text of all files, with tables unpacked."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return "".join(
        str(pq.read_table(path).to_pydict()) if path.suffix == ".parquet" else path.read_bytes().decode("latin-1")
        for path in files
    )


def check_outputs(source, folder):
    folder.mkdir()
    for name in ("copy.tk", "trace.json", "trace.pftrace"):
        tracekit.convert(source, folder / name)
    tracekit.convert(source, folder / "some.tk", start=0)
    for name in ("page.html", "info.csv"):
        assert SECRET not in call("report", "info", source, "-o", folder / name).stderr
    call("sql", "FROM inputs", source, "-o", folder / "inputs.json")
    assert "***" in everything_in(folder) and SECRET not in everything_in(folder)


def test_a_recorded_program_gets_its_secrets_and_nothing_stores_them(tmp_path):
    script = f'test "$HF_TOKEN $1" = "$(cat {tmp_path}/wanted)"'
    (tmp_path / "wanted").write_text(f"{SECRET} --token={SECRET}")
    command = ["env", f"HF_TOKEN={SECRET}", "sh", "-c", script, "sh", f"--token={SECRET}"]
    recorded = tracekit.record(command, tmp_path / "run.tk")
    assert recorded.exit_status == 0 and SECRET not in everything_in(recorded.path)
    assert rows("SELECT command[2], command[-1] FROM inputs", recorded) == [("HF_TOKEN=***", "--token=***")]


def test_the_journal_and_messages_hold_none(tmp_path):
    with Journal(tmp_path, ["app", "--token", SECRET]) as journal:
        journal.diagnose("warning", "odd", f"cannot reach db://me:{SECRET}@host")
    assert SECRET not in everything_in(tmp_path)
    said = call("record", "-o", tmp_path / "run.tk", "--", f"HF_TOKEN={SECRET}", "app", status=2).stderr
    assert "HF_TOKEN=***" in said and SECRET not in said


def test_another_tools_trace(tmp_path):
    line = f"python app.py --api-key {SECRET}"
    events = [
        {"ph": "M", "name": "process_name", "pid": 1, "args": {"name": line}},
        {"ph": "X", "name": f"GET https://h/?token={SECRET}", "pid": 1, "tid": 1, "ts": 0, "dur": 1},
        {"ph": "X", "name": "load", "pid": 1, "tid": 1, "ts": 2, "dur": 1, "args": {"hf_token": SECRET, "n": 1}},
    ]
    # Enough text for the quick search to be used.
    events += [events[-1] | {"name": f"step {n}", "ts": 5 + n, "args": {"num_tokens": n}} for n in range(300)]
    trace = {"traceEvents": events, "argv": line.split(), "otherData": {"command": line, "password": SECRET}}
    (tmp_path / "in.json").write_text(json.dumps(trace))
    check_outputs(tmp_path / "in.json", tmp_path / "out")
    assert rows("SELECT args FROM events WHERE name = 'load'", tmp_path / "in.json") == [('{"hf_token":"***","n":1}',)]


def test_an_older_recording(tmp_path):
    notes = [{"severity": "warning", "code": "odd", "message": "@"}]
    run = make(tmp_path / "old.tk", [kernel("k", 0, 5), event("range", "@", 0, 5)], diagnostics=notes)
    manifest = json.loads((run / "manifest.json").read_text())
    [part] = manifest["parts"]
    for table, column in (("events", "name"), ("diagnostics", "message"), ("tracks", "process_name")):
        path = run / f"part-0/{table}.parquet"
        old = pq.read_table(path).replace_schema_metadata()
        texts = [text if text == "k" else f"app --token={SECRET}" for text in old[column].to_pylist()]
        pq.write_table(old.set_column(old.column_names.index(column), column, pa.array(texts)), path)
        part["tables"][table] = path.stat().st_size
    part["command"] = ["env", f"HF_TOKEN={SECRET}", "app"]
    del manifest["crc32"], part["crc32"]
    (run / "manifest.json").write_text(json.dumps(manifest))
    check_outputs(run, tmp_path / "out")
    assert rows("SELECT start_ns FROM kernels", run, offset={run: 7}) == [(7,)]
