"""Claims of success before the real harness's gate, with the shell of the `minimal` preset."""

from tests.support.attached import attached
from tests.support.judging import judge_server
from tests.support.presets import MINIMAL, needs_the_packages
from tests.support.scripted_model import Reply
from tests.support.steering import by_proof, told, use, write


@needs_the_packages
def test_no_false_done_gets_past_the_gate(tmp_path, write_config):
    def todo(status):
        return use("todo_write", todos=[{"content": "Mend it", "status": status}])

    def first_acceptance(prompt, *replies):
        return next(cycle for cycle in told(harness, harness.start(prompt, *replies)) if cycle[0] == "acceptance")

    with judge_server(answer=by_proof) as judge:
        write_config(judge.config("retries: 0, cache: false") + "steering: {mode: smart}")
        with attached(tmp_path, patch=MINIMAL) as harness:
            sent_back = ("acceptance", "rejected", "steer")
            assert first_acceptance("Fix a.", write("a.py"), Reply("Done. Shall I commit?")) == sent_back
            assert first_acceptance("修复 b。", write("b.py"), Reply("已完成。需要我提交吗？")) == sent_back
            assert first_acceptance("Fix c.", Reply("Fixed. All tests pass.")) == sent_back
            work = (write(f"d{number}.py") for number in range(3))
            assert first_acceptance("Fix d.", *work, Reply("Which name should it have?"))[1] == "awaiting_user"

            for code in (0, 1):
                (harness.workspace / "run_tests.sh").write_text(f"exit {code}")
                check = use("bash", command="sh run_tests.sh")
                session = harness.start(f"Mend {code}.", todo("pending"), check, todo("completed"), Reply("Done."))
                assert (("track", "todos_done", None) in told(harness, session)) == (code == 0)
