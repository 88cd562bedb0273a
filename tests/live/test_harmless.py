"""Whatever its reader or its disk does, a run harms no COMMAND and no file, and ends on time."""
import json
import os
import pathlib
import signal
import subprocess

import pytest

import support
from support import MEMTRACE, run, words

FAULTS = ("--source", "faults")


def shell(script, **options):
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True, timeout=60,
                          **options)


def is_running(pid):
    try:
        return " Z " not in pathlib.Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


@pytest.mark.parametrize("where, code, status", [("", 7, 7), ("-o /dev/full", 0, 1)])
def test_a_report_that_fails_never_ends_the_command(tmp_path, where, code, status):
    done = shell(f"{MEMTRACE} --source faults --interval 10ms {where} --save p -- sh -c "
                 f"'sleep 1; touch done; exit {code}' | true; exit $PIPESTATUS", cwd=tmp_path)
    assert done.returncode == status and done.stderr.count("cannot write the report") == 1
    assert (tmp_path / "done").exists()
    assert support.report("-i", tmp_path / "p")["duration_s"] >= 1


def test_the_duration_ends_the_descendants_and_nobody_else(tmp_path):
    job = "(setsid sleep 90 & echo $!); sleep 90 & echo $!; kill -STOP $!; echo $$; wait"
    done = shell(f"sleep 90 >&- 2>&- & echo $!; "
                 f"exec {MEMTRACE} --source faults -d 2 -o {tmp_path}/out -- sh -c '{job}'")
    bystander, *pids = map(int, done.stdout.split())
    assert is_running(bystander)
    os.kill(bystander, signal.SIGKILL)
    assert done.returncode == 0 and len(pids) == 3 and not any(map(is_running, pids))
    assert "the time is up: sent SIGTERM to sh and 2 processes that it started" in done.stderr


def test_what_a_finished_command_leaves_behind_stays(tmp_path):
    done = run(*FAULTS, "-d", "60", "-o", tmp_path / "out", "--", "sh", "-c",
               "sleep 90 >&- 2>&- & echo $!")
    assert is_running(int(done.stdout)) and done.stderr == ""
    os.kill(int(done.stdout), signal.SIGKILL)


@pytest.mark.parametrize("ending", [("-d", "1"), ()])
def test_a_reader_that_stalls_holds_nothing_up_and_loses_nothing(tmp_path, ending):
    with subprocess.Popen(words(MEMTRACE, *FAULTS, *ending, "-v", "--interval", "10ms", "-f",
                                "json", "--save", tmp_path / "p"), pipesize=4096, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            if not ending:
                next(line for line in process.stdout if line.startswith("{"))
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(timeout=1)
                process.terminate()
            assert process.wait(timeout=30) == 0
        finally:
            process.kill()
        saved = support.report("-i", tmp_path / "p")
        text = process.stdout.read()
    assert saved["duration_s"] >= 1 and len(text) > 4096
    if ending:
        reports = [json.loads(line) for line in text.splitlines() if line.startswith("{")]
        assert sum(each["samples"]["seen"] for each in reports) == saved["samples"]["seen"]


def test_a_profile_is_private_and_replaces_only_a_profile(tmp_path):
    profile, recording = tmp_path / "p", tmp_path / "perf.data"
    profile.touch(0o644)
    for _ in range(2):
        run(*FAULTS, "-d", "10ms", "--save", profile)
        assert profile.stat().st_mode & 0o777 == 0o600
    recording.write_text("PERFILE2")
    assert "other than a profile" in run("--save", recording, status=1).stderr
    assert recording.read_text() == "PERFILE2"


@pytest.mark.parametrize("report", ["-o x", "-o ./x", "-o link", ">x"])
def test_a_report_and_a_profile_cannot_share_a_file(tmp_path, report):
    (tmp_path / "link").symlink_to("x")
    done = shell(f"{MEMTRACE} -d 1 --save x {report}", cwd=tmp_path)
    assert done.returncode == 2 and "its own file" in done.stderr


@pytest.mark.parametrize("name", ["disk/old", "bound"])
def test_a_full_disk_leaves_the_old_report(tmp_path, name):
    (tmp_path / "job").write_text(f"""
        mkdir disk; mount -t tmpfs -o size=4k none disk; echo old >disk/old
        touch bound; mount --bind disk/old bound
        {MEMTRACE} --source faults -d 10ms -f html -o {name}; echo $?; cat {name}; ls -A disk
        {MEMTRACE} decode 0x1 -f csv -o bound; head -c 4 disk/old""")
    done = shell("unshare -m sh job", cwd=tmp_path)
    assert done.stdout.split() == ["1", "old", "old", "word"] and "No space" in done.stderr


def test_a_series_on_a_full_disk_ends_with_a_whole_report(tmp_path):
    done = shell(f"ulimit -f 16; {MEMTRACE} --source faults --interval 10ms -o r.json",
                 cwd=tmp_path)
    assert done.returncode == 1
    assert len([json.loads(line) for line in (tmp_path / "r.json").open()]) > 1


def test_a_report_keeps_its_link_owner_and_mode(tmp_path):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch(0o640)
    os.chown(file, 1234, 1234)
    link.symlink_to("file")
    run("decode", "0x1", "-o", link)
    assert link.is_symlink() and "word" in file.read_text()
    assert (file.stat().st_uid, file.stat().st_mode & 0o777) == (1234, 0o640)


def test_a_report_goes_to_pipes_and_devices(tmp_path):
    assert "word" in run("decode", "0x1", "-o", "/dev/stdout").stdout
    os.mkfifo(tmp_path / "fifo")
    done = shell(f"{MEMTRACE} decode 0x1 -o fifo & cat fifo", cwd=tmp_path)
    assert (tmp_path / "fifo").is_fifo()
    assert "word" in done.stdout


@pytest.mark.parametrize("name, more, start", [
    ("r.json", (), b"{"), ("r.HTML", (), b"<!"), ("r.pb", (), b"2\0"),
    ("r.csv", ("--by", "comm"), b"comm,"), ("r.csv", ("-f", "json"), b"{")])
def test_the_extension_chooses_the_format(tmp_path, name, more, start):
    run(*FAULTS, "-o", tmp_path / name, *more, "--", "true")
    assert (tmp_path / name).read_bytes().startswith(start)
